//! A fleet that pins several releases of one provider.

use pretty_assertions::assert_eq;

use super::*;

const RELEASES: [&str; 4] = ["3.9.0", "3.4.1", "3.5.1", "3.4.3"];

/// Before the real provider, each release's program notes the earlier ones that are still alive.
fn fleet() -> Sandbox {
    let names: Vec<_> = (10..50).map(|number| format!("{number}/terraform.tfstate")).collect();
    let sandbox = Sandbox::pending(&names.iter().map(String::as_str).collect::<Vec<_>>());
    for (number, release) in (10..50).zip(RELEASES.iter().cycle()) {
        sandbox.write(&format!("{number}/.terraform.lock.hcl"), lock_file(release));
        sandbox
            .write(&format!("{number}/main.tf"), "resource \"random_string\" \"a\" { length = 7 }");
    }
    let [starts, others] =
        ["starts", "others"].map(|name| sandbox.path(name).display().to_string());
    for release in RELEASES {
        let real = program(&format!("random-{release}"));
        // One that is being stopped is given a moment to end.
        let script = format!(
            "sleep 0.3\nfor pid in $(cat {starts}); do [ $pid != $$ ] && [ -d /proc/$pid ] && echo $pid >>{others}; done\nexec {}",
            real.display()
        );
        stand_in(&sandbox, &format!("plugins/terraform-provider-random_v{release}"), &script);
    }
    sandbox
}

#[rstest]
#[case::audit("audit .")]
#[case::plan("plan .")]
#[case::apply("apply . --auto-approve")]
#[ignore = "needs real providers"]
fn one_release_runs_at_a_time_and_reports_keep_their_order(#[case] command: &str) {
    let sandbox = fleet();

    let ran = sandbox.run(&format!("{command} --plugin-dir plugins --jobs 16 --format json"));

    let report = ran.exits(0).json();
    let locations: Vec<_> =
        items(&report["states"]).iter().map(|it| it["location"].clone()).collect();
    let expected: Vec<_> = (10..50).map(|it| json!(format!("{it}/terraform.tfstate"))).collect();
    assert_eq!(locations, expected);
    assert_eq!(starts(&sandbox).len(), RELEASES.len());
    assert!(!sandbox.path("others").exists());
}

#[test]
#[ignore = "needs real providers"]
fn a_release_is_stopped_once_it_has_given_its_schema() {
    let sandbox = fleet();

    sandbox.run("check --config-only . --plugin-dir plugins").exits(0).says("40 are ready");

    assert_eq!(starts(&sandbox).len(), RELEASES.len());
    assert!(!sandbox.path("others").exists());
}
