//! What the notes advise is followed, and must work.

use pretty_assertions::assert_eq;
use serde_json::json;

use super::run;
use crate::support::*;

#[test]
#[ignore = "needs real providers"]
fn the_release_to_go_through_leads_on() {
    let sandbox = Sandbox::with("testdata/cases/dead-end-advice");
    run(&sandbox, "audit .").exits(0).says("1 behind").says("go through aws 5.100.0");
    let with_binary = run(&sandbox, "plan . --detailed-exitcode").exits(2);
    with_binary
        .says("Struct: batch.resourceJobQueue")
        .never_says("(value)")
        .says("--provider aws@5.100.0");

    run(&sandbox, "apply . --auto-approve --provider aws@5.100.0").exits(0).says("schema 0 -> 1");
    run(&sandbox, "apply . --auto-approve").exits(0).says("schema 1 -> 2");

    run(&sandbox, "plan . --strict --detailed-exitcode").exits(0);
}

#[test]
#[ignore = "needs real providers"]
fn a_providers_message_keeps_its_words() {
    let sandbox = Sandbox::with("testdata/cases/message-overmasked");

    let ran = run(&sandbox, "plan . --format json").exits(0);

    let report = ran.says("an implementation for version 0 upgrade").never_says("(value)").state();
    assert_eq!(report["status"], "behind");
    assert_eq!(kinds(&report["notes"]), ["needs-provider"]);
}

#[test]
#[ignore = "needs real providers"]
fn a_release_between_the_recorded_ones_is_judged_by_its_binary() {
    let sandbox = Sandbox::with("testdata/cases/newer-between-releases");

    let report = run(&sandbox, "plan . --format json").exits(1).state();

    assert_eq!(kinds(&report["notes"]), ["newer-than-target"]);
}

#[test]
#[ignore = "needs real providers"]
fn azurerm_steps_that_cannot_run_unconfigured_block_nothing() {
    let (sandbox, calls) = (Sandbox::new(), read_lines("testdata/azurerm-unconfigured.jsonl"));
    for (number, call) in calls.iter().enumerate() {
        let instance = json!({"schema_version": call["from"], "attributes": call["input"]});
        let state = terraform_state(call["type"].as_str().unwrap(), json!([instance]));
        sandbox.write(&format!("{number}.tfstate"), state.to_string());
    }

    let ran = run(&sandbox, "plan . --provider azurerm@4.74.0").exits(0);

    ran.says("20 states: 20 behind. Notes: 20 needs-provider.").never_says("--plugin-dir");
}
