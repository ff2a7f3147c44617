//! `testdata/validate/language.toml`, by upstate and by real Terraform. And version constraints.

use std::collections::{BTreeMap, BTreeSet};

use pretty_assertions::assert_eq;
use regex::Regex;
use rstest::rstest;
use serde::Deserialize;

use super::*;
use crate::plugins::providers;
use crate::real_tools;

#[derive(Deserialize)]
struct Case {
    terraform_lines: Option<Vec<usize>>,
    #[serde(flatten)]
    files: BTreeMap<String, String>,
}

impl Case {
    fn all() -> BTreeMap<String, Self> {
        toml::from_str(include_str!("../../testdata/validate/language.toml")).unwrap()
    }

    fn sandbox(&self) -> Sandbox {
        sandbox(&self.files.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>())
    }

    fn marked(&self) -> BTreeSet<String> {
        let (mark, mut places) = (Regex::new(r"#([!?]) ([\w-]+)").unwrap(), BTreeSet::new());
        for (name, text) in &self.files {
            for (line, mark) in
                (1..).zip(text.lines()).filter_map(|(n, it)| Some((n, mark.captures(it)?)))
            {
                let severity = if &mark[1] == "!" { "error" } else { "warning" };
                places.insert(format!("{name}:{line} {severity} {}", &mark[2]));
            }
        }
        places
    }
}

#[test]
fn upstate_finds_just_what_is_marked() {
    for (name, case) in Case::all() {
        let ran =
            case.sandbox().run(&format!("check --config-only . --format json {}", all_releases()));

        assert_eq!(
            BTreeSet::from_iter(places(&ran.json())),
            case.marked(),
            "{name}: {}",
            ran.stdout
        );
    }
}

mod real_providers {
    use pretty_assertions::assert_eq;

    use super::*;

    #[test]
    #[ignore = "needs real providers"]
    fn terraform_refuses_just_what_is_marked() {
        let folder = |release: &str| providers().join(release.replace('@', "-")).join("plugins");
        let folders = RELEASES.map(|it| format!("-plugin-dir={}", folder(it).display())).join(" ");
        let (mut real, mut marked) = (BTreeMap::new(), BTreeMap::new());
        for (name, case) in Case::all() {
            let sandbox = case.sandbox();
            real_tools::run(&sandbox, &format!("terraform init {folders}")).exits(0);

            let report = real_tools::run(&sandbox, "terraform validate -json").json();

            let errors =
                items(&report["diagnostics"]).iter().filter(|it| it["severity"] == "error");
            let place =
                |it: &Value| format!("{}:{}", it["filename"], it["start"]["line"]).replace('"', "");
            real.insert(
                name.clone(),
                errors.map(|it| place(&it["range"])).collect::<BTreeSet<_>>(),
            );
            let lines = case
                .marked()
                .into_iter()
                .filter_map(|it| Some(it.split_once(" error")?.0.to_owned()));
            marked.insert(
                name,
                match &case.terraform_lines {
                    Some(others) => others.iter().map(|line| format!("main.tf:{line}")).collect(),
                    None => lines.collect::<BTreeSet<_>>(),
                },
            );
        }
        assert_eq!(real, marked);
    }
}

/// `validate` knows no instances, so it passes these. A plan does not.
#[rstest]
#[case::splat("output \"a\" { value = random_pet.counted[*].gone }")]
#[case::index("output \"a\" { value = random_pet.counted[length(\"\")].gone }")]
#[case::loop_("output \"a\" { value = { for key, it in random_pet.keyed : key => it.gone } }")]
#[case::template(
    "output \"a\" { value = \"%{ for it in random_pet.counted }${it.gone}%{ endfor }\" }"
)]
#[case::each(
    "resource \"random_pet\" \"a\" {\nfor_each = random_pet.keyed\nprefix = each.value.gone\n}"
)]
#[case::iterator(
    "resource \"tls_cert_request\" \"a\" {\nprivate_key_pem = \"x\"\ndynamic \"subject\" {\n\
     for_each = random_pet.counted\niterator = it\ncontent { country = it.value.gone }\n}\n}"
)]
fn references_are_followed_through_instances(#[case] text: &str) {
    let ran = with_instances(text).run(&format!("{CHECK} --format json")).exits(2);

    let report = ran.json();
    let [finding] = findings(&report)[..] else { panic!("{}", ran.stdout) };
    assert_eq!(
        [&finding["kind"], &finding["type"], &finding["attribute"]],
        ["reference-removed", "random_pet", "gone"]
    );
}

fn with_instances(text: &str) -> Sandbox {
    let pets = "resource \"random_pet\" \"counted\" { count = 1 }\n\
                resource \"random_pet\" \"keyed\" { for_each = toset([\"a\"]) }\n";
    sandbox(&[("pets.tf", pets), ("main.tf", text)])
}

const CONSTRAINTS: [(&str, bool); 20] = [
    ("", true),
    ("3.9.0", true),
    ("3.9", true),
    ("3", false),
    ("= 3.8.0", false),
    ("!= 3.9.0", false),
    (">= 3.9", true),
    ("> 3.9.0", false),
    ("> 3.8", true),
    ("<= 3.9", true),
    ("< 3.9.0", false),
    ("~> 2", false),
    ("~> 3", true),
    ("~> 2.9", false),
    ("~> 3.1", true),
    ("~> 3.10", false),
    ("~> 3.8.0", false),
    ("~>3.9.0", true),
    (">= 2.0, < 3.0", false),
    (">= 2.0.0-beta,< 4", true),
];

fn constrained(constraint: &str) -> Sandbox {
    let entry =
        format!("random = {{\nsource = \"hashicorp/random\"\nversion = \"{constraint}\"\n}}");
    let child = format!("terraform {{\nrequired_providers {{\n{entry}\n}}\n}}\n");
    sandbox(&[("main.tf", "module \"a\" { source = \"./a\" }\n"), ("a/main.tf", &child)])
}

#[test]
fn a_constraint_of_a_child_may_exclude_the_release() {
    for (constraint, allows) in CONSTRAINTS {
        let report = constrained(constraint).run(&format!("{CHECK} --format json")).json();

        let expected = if allows { vec![] } else { vec!["a/main.tf:5 error constraint-excludes"] };
        assert_eq!(places(&report), expected, "{constraint}");
    }
}

#[rstest]
#[case::bare(
    "terraform {\nrequired_providers { random = \"~> 2.0\" }\n}",
    "main.tf:2 error constraint-excludes"
)]
#[case::in_the_block(
    "provider \"random\" {\nversion = \"~> 2.0\"\n}",
    "main.tf:2 error constraint-excludes"
)]
#[case::none("provider \"random\" {\nversion = \"^3\"\n}", "main.tf:2 warning unchecked")]
fn constraints_are_read_in_their_old_places(#[case] text: &str, #[case] expected: &str) {
    let report = sandbox(&[("main.tf", text)]).run(&format!("{CHECK} --format json")).json();

    assert_eq!(places(&report), [expected]);
}

#[rstest]
#[ignore = "needs real tools"]
fn real_tools_read_the_constraints_alike(#[values("terraform", "tofu")] tool: &str) {
    for (constraint, allows) in CONSTRAINTS {
        let sandbox = constrained(constraint);
        let text =
            sandbox.text("a/main.tf").replace("hashicorp", "registry.terraform.io/hashicorp");
        sandbox.write("a/main.tf", text);

        assert_eq!(real_tools::init(&sandbox, tool).code == 0, allows, "{constraint}");
    }
}
