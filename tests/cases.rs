//! Small states made from public bug reports. Each `case.json` says what must happen.

use std::path::PathBuf;

use pretty_assertions::assert_eq;
use rstest::rstest;

use crate::support::*;

#[rstest]
fn gives_the_stated_result(#[files("testdata/cases/*/case.json")] path: PathBuf) {
    let (case, sandbox) = (read_json(&path), Sandbox::with(path.parent().unwrap()));
    let strings =
        |key: &str| items(&case[key]).iter().map(|it| it.as_str().unwrap()).collect::<Vec<_>>();
    let input = case["input"].as_str().unwrap();
    let args = format!("{input} {} --format json", strings("args").join(" "));
    let code = i32::from(case["status"] == "failed" || case["status"] == "blocked");
    let before = sandbox.read(input);

    let plan = sandbox.run(&format!("plan {args}")).exits(code).state();
    sandbox.run(&format!("apply {args} --auto-approve")).exits(code);

    assert_eq!(plan["status"], case["status"]);
    assert!(strings("change_kinds").iter().all(|kind| kinds(&plan["changes"]).contains(kind)));
    assert!(strings("note_kinds").iter().all(|kind| kinds(&plan["notes"]).contains(kind)));
    let after = sandbox.text(input);
    for wanted in strings("after_apply_contains") {
        assert!(after.contains(wanted), "{wanted} is not in:\n{after}");
    }
    if case["status"] == "pending" {
        assert!(after.starts_with('{'));
        assert_eq!(sandbox.run(&format!("plan {args}")).state()["status"], "current");
    } else {
        assert_eq!((after.as_bytes(), kinds(&plan["changes"])), (&before[..], vec![]));
    }
}
