//! The reports of `check`: the same findings in each, users' text as text, and no secret.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use super::*;

const FOLDER: &str = "=<b>`@team|[x](y)\u{1b}{0}";
const CONFIGURATION: &str = r#"resource "random_string" "a" {
  length = 4
  number = true
  gone   = "hunter2" # hunter2
}
output "a" {
  value = <<-TEXT
    hunter2 ${random_string.a.lost} hunter2
  TEXT
}
"#;

fn fleet() -> Sandbox {
    let instance = json!({"attributes": {"id": "hunter2", "b64": "hunter2-too"}});
    let state = terraform_state("random_id", json!([instance])).to_string();
    sandbox(&[
        (&format!("{FOLDER}/main.tf"), CONFIGURATION),
        (&format!("{FOLDER}/terraform.tfstate"), &state),
        ("sound/main.tf", SOUND),
    ])
}

fn report(format: &str) -> String {
    let ran = fleet().run(&format!("{CHECK} --format {format}")).exits(2);
    ran.never_says("hunter2").never_says("\u{1b}").stdout
}

#[rstest]
fn each_format_has_every_finding(
    #[values("text", "json", "markdown", "csv", "html", "sarif")] format: &str,
) {
    let report = report(format);

    for kind in ["argument-removed", "reference-removed", "deprecated", "value-dropped"] {
        assert!(report.contains(kind), "{kind} is not in {report}");
    }
}

#[test]
fn text_has_the_source_lines_and_the_gravest_last() {
    let report = report("text");

    let (mild, grave) = report.split_once("error[").unwrap();
    assert!(mild.contains("main.tf:3: number = true") && !grave.contains("warning["), "{report}");
    assert!(grave.contains("main.tf:4: gone   = \"…\"\n"), "{report}");
    assert!(grave.contains("main.tf:8: … random_string.a.lost …\n"), "{report}");
    assert!(
        report.ends_with("1 needs changes. No state was checked for 1 root module.\n"),
        "{report}"
    );
}

#[test]
fn json_fits_its_schema_and_has_every_field() {
    let report: Value = serde_json::from_str(&report("json")).unwrap();

    jsonschema::validate(&Sandbox::new().run("schema check").json(), &report).unwrap();
    assert_eq!(report["check_version"], 1);
    assert_eq!(report["summary"]["verdicts"], json!({"needs-changes": 1, "ready": 1}));
    let fields = ["kind", "severity", "address", "type", "attribute", "file", "line"];
    assert_eq!(
        json!(fields.map(|field| &findings(&report)[3][field])),
        json!(["value-dropped", "warning", "random_id.a", "random_id", "b64", null, null])
    );
}

#[test]
fn csv_has_a_line_for_each_finding_and_no_formula() {
    let report = report("csv");

    let rows: Vec<_> =
        ::csv::Reader::from_reader(report.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!(
        rows.iter().map(|row| &row[3]).collect::<Vec<_>>(),
        ["deprecated", "argument-removed", "reference-removed", "value-dropped", ""]
    );
    assert!(rows[0][8].starts_with("'=<b>"), "{report}");
}

#[test]
fn markup_in_a_name_stays_text() {
    assert!(!report("html").contains("=<b>"));
    let markdown = report("markdown");
    let prose: String =
        markdown.split("```").step_by(2).flat_map(|it| it.split("``").step_by(2)).collect();
    assert!(markdown.contains("@team") && !prose.contains("@team"), "{markdown}");
}

#[test]
fn sarif_points_at_lines_by_relative_uris() {
    let report: Value = serde_json::from_str(&report("sarif")).unwrap();

    let run = &report["runs"][0];
    let result = &run["results"][0];
    let uri = "%3D%3Cb%3E%60%40team%7C%5Bx%5D%28y%29%1B%7B0%7D/main.tf";
    assert_eq!(
        [&report["version"], &result["ruleId"], &result["level"]],
        ["2.1.0", "argument-removed", "error"]
    );
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": uri}, "region": {"startLine": 4}})
    );
    assert_eq!(items(&run["tool"]["driver"]["rules"]).len(), 4);
    assert!(run["results"][3]["message"]["text"].as_str().unwrap().contains(r"\[x\](y)"));
}

#[test]
fn a_comment_fits_however_much_is_found() {
    let sandbox = Sandbox::new();
    let arguments: String = (0..3000).map(|it| format!("gone_{it} = 1\n")).collect();
    sandbox.write("main.tf", format!("resource \"random_pet\" \"a\" {{\n{arguments}}}\n"));

    let ran = sandbox.run(&format!("{CHECK} --format markdown")).exits(2).says("Left out to fit");

    assert!(ran.stdout.len() < 65_000);
}

#[test]
fn each_block_on_one_line_of_json_is_listed() {
    let pets = json!({"resource": {"random_pet": {"a": {"gone": 1}, "b": {"gone": 1}}}});

    let ran = sandbox(&[("main.tf.json", &pets.to_string())]).run(CHECK).exits(2);

    ran.says("main.tf.json:1: random_pet.a\n").says("main.tf.json:1: random_pet.b\n");
}
