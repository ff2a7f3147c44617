//! The catalogues and pairs that each release's `provider record` wrote.

use std::fs;

use serde_json::json;
use upstate::Registry;
use upstate::cross_test::Pair;

use super::comparison::assert_holds;
use super::corrections::corrected;
use super::{all_under, check_each, entries};
use crate::support::*;

#[test]
fn every_pair_opens_and_every_answer_is_matched() {
    let providers = all_under("providers");
    let files: Vec<_> = providers.iter().flat_map(|it| entries(&it.join("pairs"))).collect();
    check_each(&files, |file| {
        let mut answers = 0;
        for (line, fields) in fs::read_to_string(file).unwrap().lines().zip(read_lines(file)) {
            let pair: Pair = line.parse().unwrap();

            let has_answer = fields["output"].is_object() && fields["caveat"].is_null();
            assert_eq!(pair.is_model(), has_answer, "{line}");
            if has_answer {
                pair.check(Registry::built_in()).unwrap_or_else(|error| panic!("{error}: {line}"));
                answers += 1;
            }
        }
        assert!(answers > 0);
    });
}

/// The shipped catalogue has every recorded field, with the same value.
#[test]
fn the_shipped_catalogue_holds_all_of_a_recorded_one() {
    check_each(&all_under("providers"), |provider| {
        let name = provider.file_name().unwrap().to_str().unwrap();
        let file = provider.join("catalogue.json");
        let release = provider.parent().unwrap().parent().unwrap();

        let shipped = read_json(format!("upgraders/{name}/catalogue.json"));

        assert_holds(&file, &corrected(release, &file), &shipped);
    });
}

#[test]
fn every_version_in_a_catalogue_is_still_the_target() {
    check_each(&all_under("providers"), |provider| {
        let name = provider.file_name().unwrap().to_str().unwrap();
        let catalogue = read_json(provider.join("catalogue.json"));
        let file = fs::read(provider.join("catalogue.json")).unwrap();
        for (resource_type, entry) in catalogue["types"].as_object().unwrap() {
            let releases = items(&catalogue["releases"]).iter().map(|it| it.as_str().unwrap());
            for (release, version) in releases.zip(items(&entry["versions"])) {
                let Some(version) = version.as_u64() else { continue };
                let [at_target, above] = [version, version + 1].map(|stored| {
                    let instances = json!([{"schema_version": stored, "attributes": {}}]);
                    let state = terraform_state(resource_type, instances);
                    let by_file = plan(&state, &targeting(name, release).catalogue(&file).unwrap());
                    assert_eq!(
                        verdict(&by_file),
                        verdict(&plan(&state, &targeting(name, release)))
                    );
                    by_file
                });

                let place = format!("{resource_type} in {release}");
                assert_eq!(verdict(&at_target), "current", "{place}");
                assert_eq!(verdict(&above), "blocked newer-than-target", "{place}");
            }
        }
    });
}
