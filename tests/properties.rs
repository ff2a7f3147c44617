//! Seeded property tests.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use upstate::{Attributes, Options, Registry, Request, Rollout, Stored};

use crate::support::*;

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::hash_map(".{0,4}", inner, 0..3).prop_map(Value::from_iter),
        ]
    })
}

/// Recorded inputs whose chain has a version in the middle.
fn long_chains() -> Vec<Value> {
    let types = ["aws_db_instance", "google_storage_bucket", "random_password", "random_string"];
    let lines =
        types.into_iter().flat_map(|name| read_lines(format!("testdata/pairs/{name}.jsonl")));
    lines
        .filter(|line| line["form"] == "json" && line["from"] == 0 && line["to"].as_u64() > Some(1))
        .collect()
}

fn samples() -> Vec<Value> {
    let recorded = ["tf011-aws", "tf012-aws", "tf15-aws"]
        .map(|name| read_json(format!("testdata/fleet/{name}/terraform.tfstate")));
    let instance = json!({"__meta": "{\"schema_version\":\"1\"}", "cpuCoreCount": 1, "cpuOptions": {"amdSevSnp": ""}});
    recorded
        .into_iter()
        .chain([old_trail(), pulumi_state("aws:ec2/instance:Instance", instance)])
        .collect()
}

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn a_state_with_nothing_to_do_comes_back_byte_for_byte(
        extra in values(),
        newline in select(&["\n", "\r\n", "", "\n\n\t"][..]),
        is_pulumi: bool,
    ) {
        let attributes = json!({"id": "x", "keepers": extra});
        let mut state = if is_pulumi {
            pulumi_state("random:index/randomId:RandomId", attributes)
        } else {
            terraform_state("random_string", json!([{"schema_version": 2, "attributes": attributes}]))
        };
        state["unknown"] = extra;
        let text = format!("{state:#}\n").replace('\n', newline);

        let ran = Sandbox::new().feed("apply - --provider random@3.9.0 --upgrade-pulumi", &*text);

        prop_assert_eq!((ran.code, ran.stdout), (0, text));
    }

    #[test]
    fn upgrading_in_two_goes_equals_one(line in select(long_chains()), middle: Index, extra in values(), seed: [u8; 32]) {
        let (provider, kind) = (line["provider"].as_str().unwrap(), line["type"].as_str().unwrap());
        let last = line["to"].as_u64().unwrap();
        let middle = 1 + middle.index(last as usize - 1) as u64;
        let upgrade = |json: Value, from, to| {
            let mut state = Attributes::from_json(json).with_seed(seed);
            Registry::built_in().upgrade(Request::new(provider, kind, Stored::At(from), to), &mut state).unwrap();
            state.to_json().unwrap()
        };
        let mut input = line["input"].clone();
        input["unknown"] = extra;

        let at_once = upgrade(input.clone(), 0, last);

        prop_assert_eq!(&at_once["unknown"], &input["unknown"]);
        prop_assert_eq!(upgrade(upgrade(input, 0, middle), middle, last), at_once);
    }

    #[test]
    fn a_30_digit_number_keeps_its_digits(number in "-?[1-9][0-9]{29}(\\.[0-9]{1,30})?") {
        let attributes = json!({"cpu_core_count": "N", "placement_partition_number": "N"});
        let moved = terraform_state("aws_instance", json!([{"schema_version": 1, "attributes": attributes}]));
        let retyped = terraform_state("google_storage_bucket", json!([{"attributes": {"retention_policy": [{"retention_period": "N"}]}}]));
        let converted = json!({"version": 3, "modules": [{"outputs": {"big": {"value": ["N"]}}}]});
        let options = targeting("aws", "latest").provider("google", "latest".parse().unwrap());

        for (state, times) in [(moved, 2), (retyped, 1), (converted, 1)] {
            let plan = upstate::plan(state.to_string().replace("\"N\"", &number).as_bytes(), &options).unwrap();

            prop_assert_eq!(str::from_utf8(plan.new_bytes().unwrap()).unwrap().matches(&number).count(), times);
        }
    }
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn a_damaged_state_is_refused_or_settles_in_one_apply(mut state in select(samples()), place: Index, value in values()) {
        let mut found = Vec::new();
        places(&state, String::new(), &mut found);
        *state.pointer_mut(&found[place.index(found.len())]).unwrap() = value;
        let options: Options<'_> = targeting("aws", "latest").upgrade_pulumi(true).rollout(Rollout::default().enable("aws"));

        let first = upstate::plan(state.to_string().as_bytes(), &options);

        if let Some(bytes) = first.as_ref().ok().and_then(|plan| plan.new_bytes()) {
            let second = upstate::plan(bytes, &options).unwrap();
            prop_assert!(second.changes.is_empty(), "{:?}", second);
        }
    }
}
