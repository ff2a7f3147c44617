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

    fn init(sandbox: &Sandbox) {
        let folder = |release: &str| providers().join(release.replace('@', "-")).join("plugins");
        let folders = RELEASES.map(|it| format!("-plugin-dir={}", folder(it).display())).join(" ");
        real_tools::run(sandbox, &format!("terraform init {folders}")).exits(0);
    }

    #[test]
    #[ignore = "needs real providers"]
    fn a_plan_fails_on_what_is_beyond_validate() {
        for text in BEYOND_VALIDATE {
            let sandbox = with_instances(text);
            init(&sandbox);

            real_tools::run(&sandbox, "terraform plan").exits(1).says("attribute named \"gone\"");
        }
    }

    #[test]
    #[ignore = "needs real providers"]
    fn terraform_refuses_just_what_is_marked() {
        let (mut real, mut marked) = (BTreeMap::new(), BTreeMap::new());
        for (name, case) in Case::all() {
            let sandbox = case.sandbox();
            init(&sandbox);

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

/// `validate` knows no instances and no module's outputs, so only a plan fails on these.
const BEYOND_VALIDATE: [&str; 7] = [
    r#"output "a" { value = random_pet.counted[*].gone }"#,
    r#"output "a" { value = random_pet.counted[length("")].gone }"#,
    r#"output "a" { value = { for key, it in random_pet.keyed : key => it.gone } }"#,
    r#"output "a" { value = "%{ for it in random_pet.counted }${it.gone}%{ endfor }" }"#,
    r#"output "a" { value = module.m.pet.gone }"#,
    r#"resource "random_pet" "a" {
         for_each = random_pet.keyed
         prefix   = each.value.gone
       }"#,
    r#"resource "tls_cert_request" "a" {
         private_key_pem = "x"
         dynamic "subject" {
           for_each = random_pet.counted
           iterator = it
           content { country = it.value.gone }
         }
       }"#,
];

fn with_instances(text: &str) -> Sandbox {
    let pets = r#"resource "random_pet" "counted" { count = 1 }
                  resource "random_pet" "keyed" { for_each = toset(["a"]) }
                  module "m" { source = "./m" }"#;
    let module = format!("{SOUND}output \"pet\" {{ value = random_pet.a }}");
    sandbox(&[("pets.tf", pets), ("m/main.tf", &module), ("main.tf", text)])
}

#[test]
fn references_are_followed_through_instances_and_outputs() {
    for text in BEYOND_VALIDATE {
        let ran = with_instances(text).run(&format!("{CHECK} --format json")).exits(2);

        let report = ran.json();
        let [finding] = findings(&report)[..] else { panic!("{}", ran.stdout) };
        assert_eq!(
            [&finding["kind"], &finding["type"], &finding["attribute"]],
            ["reference-removed", "random_pet", "gone"]
        );
        with_instances(&text.replace("gone", "id")).run(CHECK).exits(0);
    }
}

const CONSTRAINTS: [(&str, bool); 20] = [
    ("!= 3", true),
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
