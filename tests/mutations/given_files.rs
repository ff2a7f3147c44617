//! Saved plans and catalogues, which may come from another machine or another person.

use serde_json::json;
use upstate::{Options, Release, Rollout};

use super::*;

#[test]
fn a_damaged_plan_writes_nothing_but_what_was_planned() {
    const STATES: [&str; 2] = ["a/terraform.tfstate", "b/terraform.tfstate"];
    let direct = Sandbox::pending(&STATES);
    direct.run("apply . --auto-approve").exits(0);
    let mut sandbox = Sandbox::pending(&STATES);
    let old = STATES.map(|name| sandbox.read(name));
    sandbox.run("plan . --provider random@3.9.0 --repair --save plan").exits(0);
    let plan = sandbox.read("plan");
    for mut rng in rounds() {
        for _ in 0..60 {
            sandbox.write("plan", mutate_json(&mut rng, &plan));

            sandbox = survives(sandbox, "apply --plan plan");

            for (name, old) in STATES.iter().zip(&old) {
                assert!([old, &direct.read(name)].contains(&&sandbox.read(name)));
                sandbox.write(name, old);
            }
        }
    }
}

/// A provider's shipped catalogue with only the types that `state` names.
fn catalogue_for(provider: &str, state: &[u8]) -> Vec<u8> {
    let mut catalogue = read_json(format!("upgraders/{provider}/catalogue.json"));
    let state = String::from_utf8_lossy(state);
    catalogue["types"].as_object_mut().unwrap().retain(|name, entry| {
        let tokens = entry["pulumi"]["tokens"].as_array().into_iter().flatten();
        let mut names = tokens.filter_map(|it| it.as_str()).chain([name.as_str()]);
        names.any(|name| state.contains(&format!("{name:?}")))
    });
    catalogue.to_string().into()
}

#[test]
fn a_damaged_catalogue_is_refused_or_gives_a_plan() {
    let read = |path: &str| std::fs::read(path).unwrap();
    let identity = json!([{"schema_version": 1, "attributes": {}, "identity": {"id": "a"}}]);
    let record = pulumi_state("cloudflare:index/record:Record", json!({"id": "a"}));
    let states = [
        ("random", read("testdata/expected/tf012-pinned.tfstate")),
        ("random", read("testdata/fleet/tf011-random/terraform.tfstate")),
        ("aws", read("testdata/fleet/tf011-aws/terraform.tfstate")),
        ("aws", terraform_state("aws_vpc", identity).to_string().into()),
        ("aws", old_trail().to_string().into()),
        ("cloudflare", record.to_string().into()),
    ];
    let mut samples =
        Vec::from(states.map(|(name, state)| (name, catalogue_for(name, &state), state)));
    let stack = read("testdata/stacks/example/version-0-no-delta/stack.json");
    samples.push(("example", read("bridge/example/catalogue.json"), stack));
    let releases = ["latest", "2.3.0", "3.0.0", "5.0.0", "5.100.0", "99.0.0"];

    for mut rng in rounds() {
        let mut planned = 0;
        for (name, catalogue, state) in samples.iter().cycle().take(700) {
            let Ok(mut options) = Options::new().catalogue(mutate_json(&mut rng, catalogue)) else {
                continue;
            };
            if rng.u8(..4) > 0 {
                let release: Release = rng.choice(releases).unwrap().parse().unwrap();
                options = options.provider(name, release).upgrade_pulumi(rng.bool());
            }
            let options = options.rollout(Rollout::default().enable(name));

            let plan = upstate::plan(state, &options).unwrap();

            if let Some(new) = plan.new_bytes() {
                upstate::plan(new, &options).expect("what upstate writes, it reads");
            }
            planned += 1;
        }
        assert!(planned > 100, "only {planned} of the catalogues were read");
    }
}
