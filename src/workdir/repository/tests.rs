use std::fs;
use std::path::Path;

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::workdir::inputs::Inputs;

const CASES: &str = "testdata/workdirs/cases";

fn repository(files: &[(&str, &str)]) -> TempDir {
    let repository = TempDir::new().unwrap();
    for (name, text) in files {
        let path = repository.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    repository
}

fn inputs(environment: &[(&str, &str)]) -> Inputs {
    let environment = environment.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    Inputs { environment: environment.collect(), ..Inputs::default() }
}

fn backend(kind: &str, body: &str) -> String {
    format!("terraform {{\n backend {kind:?} {{\n{body}\n }}\n}}\n")
}

/// The home of the only root in a folder, with the folder's path as DIR.
fn home(folder: impl AsRef<Path>, inputs: &Inputs) -> Value {
    let [root] = &Root::find(folder.as_ref(), inputs)[..] else { panic!("not one root") };
    let home = match root.storage(inputs) {
        Ok(Storage::Backend(Block { kind, settings, refusal, .. })) => {
            json!({kind: settings, "refusal": refusal.map(|error| error.to_string())})
        }
        Ok(Storage::Other(other)) => json!({"store": other.heading, "tool": other.tool}),
        Ok(Storage::Pulumi { url, project } | Storage::PulumiCloud { url, project }) => {
            json!({"url": url, "project": project})
        }
        Ok(Storage::Unreachable { store, command }) => json!({"store": store, "command": command}),
        Err(error) => json!({"error": error.to_string()}),
    };
    serde_json::from_str(&home.to_string().replace(folder.as_ref().to_str().unwrap(), "DIR"))
        .unwrap()
}

#[test]
fn only_root_modules_and_projects_are_found() {
    let (block, provider) = (backend("local", ""), "provider \"random\" {}\n");
    let calls =
        "module \"a\" { source = \"../modules/called\" }\nmodule \"b\" { source = \"../ran\" }\n";
    let repository = repository(&[
        (".git/main.tf", &block),
        ("app/.terraform/modules/x/main.tf", &block),
        ("app/calls.tf", calls),
        ("app/main.tf", &block),
        ("app/nested/main.tf.json", r#"{"terraform": {"cloud": {}}}"#),
        ("broken/main.tf", "terraform { backend \"s3\" {"),
        ("locked/.terraform.lock.hcl", ""),
        ("locked/main.tofu", ""),
        ("modules/called/main.tf", provider),
        ("modules/unused/main.tf", "variable \"provider_name\" {}\n"),
        ("only-values/terraform.tfvars", ""),
        ("provided/main.tf", provider),
        ("ran/main.tf", ""),
        ("ran/terraform.tfstate", "{}"),
        ("web/Pulumi.yaml", "name: web"),
        ("web/node_modules/x/Pulumi.yaml", "name: x"),
    ]);

    let roots = Root::find(repository.path(), &Inputs::default());

    let names = roots.iter().map(|root| root.folder.strip_prefix(repository.path()).unwrap());
    assert_eq!(
        names.map(|name| name.to_str().unwrap()).collect::<Vec<_>>(),
        ["app", "app/nested", "broken", "locked", "provided", "ran", "web"]
    );
    assert!(
        roots[2]
            .storage(&inputs(&[]))
            .is_err_and(|error| error.to_string().contains("main.tf: line 1"))
    );
}

#[test]
fn a_current_record_says_where_the_state_is() {
    let home = home(format!("{CASES}/backend-config-omitted"), &inputs(&[]));

    assert_eq!(home["s3"]["key"], "apps/web.tfstate");
    assert_eq!(home["s3"]["endpoints"], json!({"s3": "http://127.0.0.1:5555"}));
    assert_eq!(home["refusal"], Value::Null);
}

#[rstest]
fn a_changed_backend_is_refused(
    #[values("access-only-change-s3", "backend-added", "type-changed")] case: &str,
) {
    let home = home(format!("{CASES}/{case}"), &inputs(&[]));

    assert!(home["refusal"].as_str().unwrap().contains("changed since `init`"), "{home}");
}

#[rstest]
fn a_unit_has_every_setting_that_terragrunt_gave_its_tool(
    #[values(
        "aws-account",
        "azure-env",
        "classic",
        "features",
        "gcs-tfvars",
        "lazy",
        "legacy-root"
    )]
    name: &str,
) {
    let (recorded, copy) =
        (Path::new("testdata/terragrunt/recorded").join(name), repository(&[(".git", "")]));
    for file in
        walkdir::WalkDir::new(&recorded).into_iter().flatten().filter(|it| it.path().is_file())
    {
        let path = copy.path().join(file.path().strip_prefix(&recorded).unwrap());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::copy(file.path(), path).unwrap();
    }
    let units: Value =
        serde_json::from_slice(&fs::read(recorded.join("expected.json")).unwrap()).unwrap();
    let inputs = Inputs { account: Some(|| Ok("123456789012".to_owned())), ..Inputs::default() };

    for (unit, expected) in units.as_object().unwrap() {
        let mut settings =
            home(copy.path().join(unit), &inputs)[expected["backend"].as_str().unwrap()].take();

        // Terragrunt assumes this role itself, and the tool never hears of it.
        let role = settings.as_object_mut().unwrap().remove("iam_role");
        assert_eq!(
            (&settings, role.is_some()),
            (&expected["config"], unit == "other-account"),
            "{unit}"
        );
    }
}

#[test]
fn a_partial_block_is_refused_until_it_is_completed() {
    let folder = repository(&[("main.tf", &backend("s3", "bucket = \"b\"\nencrypt = \"true\""))]);
    let completed = Inputs { backend_config: vec!["key=k".to_owned()], ..Inputs::default() };

    let refusal = home(&folder, &inputs(&[]))["refusal"].to_string();

    assert!(refusal.contains("lacks key,"), "{refusal}");
    assert_eq!(
        home(&folder, &completed),
        json!({"s3": {"bucket": "b", "encrypt": true, "key": "k"}, "refusal": null})
    );
}

#[rstest]
#[case("http", "TF_HTTP_ADDRESS")]
#[case("pg", "PG_CONN_STR")]
fn the_environment_completes_a_block(#[case] kind: &str, #[case] variable: &str) {
    let folder = repository(&[("main.tf", &backend(kind, ""))]);

    assert!(home(&folder, &inputs(&[]))["refusal"].is_string());
    assert_eq!(home(&folder, &inputs(&[(variable, "x")])), json!({kind: {}, "refusal": null}));
}

#[rstest]
#[case("main.tf", &backend("consul", ""), "backend \"consul\"", None)]
#[case("main.tofu", &backend("kubernetes", ""), "backend \"kubernetes\"", Some("tofu"))]
#[case(
    "main.tf",
    "terraform {\n state_store \"s3\" {\n provider \"terraform\" {}\n }\n}",
    "state_store \"s3\"",
    None
)]
fn other_stores_are_left_to_their_tool(
    #[case] file: &str,
    #[case] text: &str,
    #[case] store: &str,
    #[case] tool: Option<&str>,
) {
    let folder = repository(&[(file, text)]);

    assert_eq!(home(&folder, &inputs(&[])), json!({"store": store, "tool": tool}));
}

#[rstest]
#[case(
    "name: web\nruntime:\n  name: nodejs\nbackend:\n  url: s3://b/p?region=x # ours\n",
    "s3://b/p?region=x"
)]
#[case(
    "\u{feff}---\r\nbackend:\r\n\r\n    # ours\r\n    url: 'gs://b'\r\n\"name\": \"web\"\r\n",
    "gs://b"
)]
#[case("description: |\n  name: other\nname: web\nbackend: {url: \"azblob://c\"}", "azblob://c")]
#[case("name: web\nbackend:\n  url:\n    file://../states?no_tmp_dir=true", "file://DIR/states")]
#[case(r#"{"name": "web", "backend": {"url": "file://."}}"#, "file://DIR/web")]
#[case("name: web\nconfig:\n  backend:\n    url: s3://not-this", "file://DIR/home")]
fn a_project_names_its_backend_or_takes_the_login(#[case] project: &str, #[case] url: &str) {
    let login = ("home/.pulumi/credentials.json", r#"{"current": "file://~"}"#);
    let folder = repository(&[("web/Pulumi.yaml", project), login]);
    let user = folder.path().join("home");
    let user = ("HOME", user.to_str().unwrap());

    assert_eq!(home(&folder, &inputs(&[user])), json!({"url": url, "project": "web"}));
    let overridden = home(&folder, &inputs(&[user, ("PULUMI_BACKEND_URL", "s3://other")]));
    assert_eq!(overridden["url"], "s3://other");
}

#[rstest]
#[case(
    "name: web\nbackend:\n  url: postgres://db.invalid/stacks",
    "command",
    "(cd DIR && t=$(mktemp -d) && pulumi stack export"
)]
#[case("name: web\nbackend: *shared", "error", "line 2: upstate cannot read `backend`")]
#[case("name: ../other", "error", "no project's name")]
#[case("runtime: go", "error", "it has no `name`")]
fn a_project_that_cannot_be_followed_says_why(
    #[case] project: &str,
    #[case] field: &str,
    #[case] text: &str,
) {
    let home = home(repository(&[("Pulumi.yml", project)]), &inputs(&[]));

    assert!(home[field].as_str().is_some_and(|found| found.contains(text)), "{home}");
}

fn project(text: &str) -> Value {
    home(repository(&[("Pulumi.yaml", text)]), &inputs(&[]))
}

#[test]
fn with_no_login_a_project_is_in_pulumi_cloud() {
    assert_eq!(project("name: web"), json!({"url": "https://api.pulumi.com", "project": "web"}));
}

#[rstest]
#[case::escape("name: web\nbackend:\n  url: \"s3://\\x62\"")]
#[case::anchor("name: &name web\nbackend:\n  url: s3://b")]
#[case::alias("shared: &shared\n  url: s3://b\nname: web\nbackend: *shared")]
#[case::merge("a: &a {url: s3://b}\nname: web\nbackend:\n  <<: *a")]
#[case::own_key_wins("a: &a {url: s3://a}\nname: web\nbackend:\n  <<: *a\n  url: s3://b")]
#[case::first_merge_wins("a: &a {url: s3://a}\nname: web\nbackend:\n  <<: [{url: s3://b}, *a]")]
#[case::merge_at_the_top("<<: {name: web, backend: {url: s3://b}}")]
#[case::merges_itself("&all\n<<: [*all, {name: web}]\nbackend: {url: s3://b}")]
#[case::block_scalar("name: >-\n  web\nbackend:\n  url: |- # ours\n    s3://b\n")]
#[case::continued_line("name: web\nbackend:\n  url: \"s3:\\\n    //b\"")]
#[case::flow_over_lines("name: web\nbackend: {\n  url: s3://b\n}")]
#[case::flow_document("{name: web, backend: {url: 's3://b'}}")]
#[case::json_with_tabs("{\n\t\"name\":\t\"web\",\n\t\"backend\": {\"url\": \"s3://b\"}\n}")]
#[case::tab_after_colon("name:\tweb\nbackend:\n  url:\ts3://b")]
#[case::cr_alone("name: web\rbackend:\r  url: s3://b\r")]
#[case::tag("%YAML 1.1\n---\nname: !!str web\n? backend\n: url: s3://b\n...")]
#[case::key_in_a_string("description: \"a\n  name: other\"\nname: web\nbackend: {url: s3://b}")]
#[case::list_closed_at_the_margin("tags: [\n  a,\n]\nname: web\nbackend: {url: s3://b}")]
fn valid_yaml_is_read(#[case] text: &str) {
    assert_eq!(project(text), json!({"url": "s3://b", "project": "web"}));
}

#[rstest]
fn a_name_is_read_as_it_was_written(#[values("123", "1.10", "007", "0x1F", "true")] name: &str) {
    assert_eq!(project(&format!("name: {name}\nbackend: {{url: s3://b}}"))["project"], name);
}

#[rstest]
#[case("name: web\nhunter2: \"hunter2", "line 2: not valid YAML; check its")]
#[case("name: web\nbackend:\n  url: @hunter2", "line 3: upstate cannot read `backend`: not valid")]
#[case("name: web\n\0backend: hunter2", "line 2: not valid YAML; check its")]
#[case("name: web\nname: hunter2", "line 2: `name` is given twice; remove one")]
#[case("name: [hunter2]", "line 1: `name` is not a string; correct it")]
#[case("name: web\nbackend: s3://hunter2", "line 2: `backend` is not a mapping; correct it")]
#[case("```yaml\nname: web\n```", "line 1: this is a Markdown fence; remove it")]
#[case("name:\u{a0}web\nruntime: go", "line 1: there is a no-break or zero-width space here")]
#[case("name: web\nbackend:\n\turl: hunter2", "line 3: ")]
#[case("name: ~", "it has no `name`")]
#[case("- name: hunter2", "it has no `name`")]
#[case("", "it has no `name`")]
fn bad_yaml_is_refused_and_not_quoted(#[case] text: &str, #[case] message: &str) {
    let error = project(text)["error"].to_string();

    assert!(error.contains(&format!("DIR/Pulumi.yaml: {message}")), "{error}");
    assert!(!error.contains("hunter2"), "{error}");
}

#[test]
fn aliases_are_not_expanded() {
    let mut text = String::from("name: web\nm0: &m0 {a: b}\n");
    for level in 1..=20_000 {
        let below = level - 1;
        text += &format!("m{level}: &m{level} {{<<: [*m{below}, *m{below}]}}\n");
    }
    text += "backend: {<<: [*m20000, {url: s3://b}]}";

    assert_eq!(project(&text)["url"], "s3://b");
}

#[test]
fn deep_yaml_does_not_overflow_the_stack() {
    let nested = |opening: &str| {
        project(&format!("name: web\nbackend: {{url: s3://b}}\na:\n  {}", opening.repeat(100_000)))
    };

    assert_eq!(nested("- ")["url"], "s3://b");
    assert!(nested("[")["error"].to_string().contains("line 4: not valid YAML"));
}
