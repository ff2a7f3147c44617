//! `check` from end to end: real resources on moto, the edits that it names, and a real plan.

use std::collections::BTreeSet;

use pretty_assertions::assert_eq;
use regex::Regex;

use super::terraform::{init, terraform};
use crate::check::{findings, verdicts};
use crate::support::*;

const ROOTS: [&str; 3] = ["app", "jobs", "logs"];

/// For each line that `check` must name: what its remedy says, and that edit as a replacement.
const EDITS: [(&str, &str, &str, &str); 4] = [
    ("app/main.tf:23", "remove it", r"elastic_inference_accelerator \{[^}]*\}", ""),
    ("app/main.tf:5", "\"~> 6.46\"", "~> 5.0", "~> 6.46"),
    ("jobs/main.tf:20", "read `domain`", r"\.vpc", ".domain"),
    ("modules/net/main.tf:10", "set `domain`", "vpc = true", "domain = \"vpc\""),
];

#[test]
#[ignore = "needs the emulators"]
fn the_edits_that_check_names_are_all_that_aws_6_needs() {
    let sandbox = Sandbox::new();
    for (name, bytes) in
        files("testdata/infra".as_ref()).into_iter().filter(|(name, _)| name.ends_with(".tf"))
    {
        sandbox.write(&name, bytes);
    }
    for root in ROOTS {
        init(&sandbox, root, "aws-5.100.0").exits(0);
        terraform(&sandbox, root, "apply -auto-approve").exits(0);
    }

    let report =
        sandbox.run("check --workdirs . --provider aws@6.46.0 --format json").exits(2).json();

    let errors = findings(&report).into_iter().filter(|it| it["severity"] == "error");
    let text =
        |value: &serde_json::Value| value.as_str().unwrap().trim_start_matches("./").to_owned();
    let named: BTreeSet<_> = errors
        .map(|it| (format!("{}:{}", text(&it["file"]), it["line"]), text(&it["remedy"])))
        .collect();
    assert_eq!(
        Vec::from_iter(named.iter().map(|(place, _)| place)),
        EDITS.map(|(place, ..)| place)
    );
    init(&sandbox, "app", "aws-6.46.0").exits(1);
    init(&sandbox, "jobs", "aws-6.46.0").exits(0);
    terraform(&sandbox, "jobs", "plan").exits(1).says("Unsupported argument");

    for ((place, remedy), (_, advice, old, new)) in named.iter().zip(EDITS) {
        assert!(remedy.contains(advice), "{remedy}");
        let file = place.split(':').next().unwrap();
        sandbox.write(file, &*Regex::new(old).unwrap().replace(&sandbox.text(file), new));
    }

    for root in ROOTS {
        init(&sandbox, root, "aws-6.46.0").exits(0);
        terraform(&sandbox, root, "plan").exits(0).never_says("must be replaced");
    }
    // By the lock files now, and so by the binaries that `init` installed.
    let report = sandbox.run("check --workdirs . --format json").exits(0).json();
    assert_eq!(verdicts(&report), ROOTS.map(|it| format!("./{it} ./{it}/terraform.tfstate ready")));
}
