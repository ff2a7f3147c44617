//! One state of 100 MB, against serde_json.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::fixtures::{Kind, LOCK_FILE, STATE, fits, instances, write_module};
use crate::measure::Ratio::{TimesAsMuch, TimesFaster};
use crate::measure::{command, in_turn, peak_memory, report, row, scratch, seconds, upstate};
use crate::small::inventory;

/// This program as a peer, so that it too pays for starting and for its memory.
pub(crate) fn peer(name: &str, file: &str) {
    let bytes = fs::read(file).expect("a state");
    if name == "scan" {
        serde_json::from_slice::<IgnoredAny>(&bytes).expect("JSON");
    } else {
        let value: Value = serde_json::from_slice(&bytes).expect("JSON");
        fs::write("copy", serde_json::to_vec_pretty(&value).expect("JSON")).expect("a copy");
    }
}

pub(crate) fn compare() {
    for kind in Kind::BOTH {
        let (scratch, state) = (scratch(), kind.large(100));
        let (folder, size, name) = (scratch.path(), state.len() as f64 / 1e6, kind.name());
        let renew = || {
            fs::remove_dir_all(folder.join(".data")).ok();
            write_module(folder, &state, &kind.file(LOCK_FILE));
        };
        let audit = || upstate("audit terraform.tfstate", folder);
        let apply = || {
            renew();
            upstate("apply terraform.tfstate --auto-approve", folder)
        };
        let peer = |name: &str| {
            let own = std::env::current_exe().expect("this program");
            seconds(&mut command(own, &format!("--peer {name} {STATE}"), folder))
        };

        renew();
        let mut stored = BTreeMap::new();
        for (kind, instance) in instances(folder) {
            let name =
                format!("{} {}", kind.as_str().unwrap_or_default(), instance["schema_version"]);
            *stored.entry(name).or_default() += 1;
        }
        assert_eq!(inventory(&report(&mut audit())), stored);
        let times = in_turn(9, || seconds(&mut audit()), || peer("scan"));
        row(&format!("audit 100 MB of {name}"), times, "s", TimesAsMuch);
        row("its memory, against the file", (peak_memory(&audit()), size), "MB", TimesAsMuch);

        let memory = peak_memory(&apply());
        assert_upgraded(kind, folder, stored.values().sum());
        let times = in_turn(5, || seconds(&mut apply()), || peer("rewrite"));
        row(&format!("apply to 100 MB of {name}"), times, "s", TimesFaster);
        row("its memory, against the file", (memory, size), "MB", TimesAsMuch);
    }
}

/// The peer upgrades nothing, so the result is checked against the real upgrade of the model.
fn assert_upgraded(kind: Kind, folder: &Path, count: u64) {
    let real = scratch();
    let expected = kind.file(&format!("../../expected/tf15-{}.tfstate", kind.name()));
    write_module(real.path(), &expected, "");
    let (wanted, ours) = (instances(real.path()), instances(folder));
    assert_eq!(ours.len() as u64, count);
    for (kind, ours) in ours {
        let (_, wanted) = wanted.iter().find(|(other, _)| *other == kind).expect("the model");
        assert_eq!(ours["schema_version"], wanted["schema_version"]);
        assert!(fits(&ours["attributes"], &wanted["attributes"]));
    }
}
