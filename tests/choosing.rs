//! `--include`, `--exclude` and `--limit`.

use std::os::unix::fs::symlink;

use pretty_assertions::assert_eq;
use rstest::rstest;

use crate::support::*;

const STATES: [&str; 4] = ["dev/a.tfstate", "dev/b.tfstate", "prod/a.tfstate", "prod/eu/b.tfstate"];

fn locations(ran: Ran) -> Vec<String> {
    items(&ran.json()["states"]).iter().map(|it| it["location"].as_str().unwrap().into()).collect()
}

#[rstest]
#[case("--include prod/*", &[2, 3])]
#[case("--include ./prod/", &[2, 3])]
#[case("--include **/prod/**", &[2, 3])]
#[case("--include */a.tfstate", &[0, 2])]
#[case("--include dev/a.tfstate --include *eu*", &[0, 3])]
#[case("--include {dev,prod}/?.tfstate", &[0, 1, 2])]
#[case("--exclude prod", &[0, 1])]
#[case("--include prod --exclude prod/eu", &[2])]
fn every_command_takes_the_same_states(#[case] options: &str, #[case] taken: &[usize]) {
    let sandbox = Sandbox::pending(&STATES);
    let taken: Vec<_> = taken.iter().map(|index| STATES[*index]).collect();

    for command in ["audit", "plan", "apply --auto-approve"] {
        let ran = sandbox.run(&format!("{command} . {options} --strict --format json"));
        assert_eq!(locations(ran.exits(0)), taken);
    }
    assert_eq!(sandbox.upgraded(), taken);

    sandbox.run("rollback --auto-approve").exits(0);
    sandbox.run("apply . --auto-approve").exits(0);
    sandbox.run(&format!("rollback {options} --auto-approve")).exits(0);
    let others: Vec<_> = STATES.into_iter().filter(|name| !taken.contains(name)).collect();
    assert_eq!(sandbox.upgraded(), others);
}

/// The sandbox's current folder is named `work`, which the first patterns fit too.
#[rstest]
#[case("--include *or*", &[0, 2])]
#[case("--include *or*.tfstate", &[0, 2])]
#[case("--include {none,*or*}", &[0, 2])]
#[case("--include */work/*", &[2])]
#[case("--include [!c]*", &[1, 2])]
#[case("--exclude *or*", &[1])]
#[case("--exclude **/work/**", &[0, 1])]
#[case("--exclude */core/*", &[1, 2])]
#[case("--exclude {*/core/*,none}", &[1, 2])]
#[case("--include HERE/core", &[0])]
#[case("--include /*/work/co*", &[0])]
#[case("--exclude {dev,HERE/core}", &[2])]
fn only_an_absolute_pattern_sees_where_the_checkout_is(
    #[case] options: &str,
    #[case] taken: &[usize],
    #[values(".", "HERE")] target: &str,
) {
    let states = ["core/a.tfstate", "dev/b.tfstate", "work/c.tfstate"];
    let sandbox = Sandbox::pending(&states);
    let here = sandbox.path("").canonicalize().unwrap();
    let run = |line: String| sandbox.run(&line.replace("HERE", here.to_str().unwrap())).exits(0);
    let taken: Vec<_> = taken.iter().map(|index| states[*index]).collect();

    run(format!("apply {target} {options} --auto-approve"));
    assert_eq!(sandbox.upgraded(), taken);

    run("apply . --auto-approve".into());
    let runs = run("runs list --format json".into()).json();
    let ids: Vec<_> = items(&runs["runs"]).iter().map(|it| it["id"].as_str().unwrap()).collect();
    run(format!("rollback {} {options} --auto-approve", ids.join(" ")));
    let others: Vec<_> = states.into_iter().filter(|name| !taken.contains(name)).collect();
    assert_eq!(sandbox.upgraded(), others);
}

#[test]
fn a_state_beside_the_current_folder_is_named_from_where_their_paths_part() {
    let sandbox = Sandbox::pending(&["core/a.tfstate", "dev/b.tfstate", "net/c.tfstate"]);

    sandbox.run_after("cd dev", "apply .. --include *or* --auto-approve").exits(0);
    assert_eq!(sandbox.upgraded(), ["core/a.tfstate"]);

    sandbox.run_after("cd dev", "rollback --include */core/* --auto-approve").exits(0);
    assert_eq!(sandbox.upgraded(), [""; 0]);
}

#[rstest]
#[case("plan .")]
#[case("check . --allow-empty")]
#[case("apply . --auto-approve")]
#[case("rollback --auto-approve")]
fn an_exclusion_that_fits_only_the_checkouts_place_is_not_guessed_at(#[case] command: &str) {
    let sandbox = Sandbox::pending(&["a.tfstate", "b.tfstate"]);
    sandbox.run("apply a.tfstate --auto-approve").exits(0);

    let ran = sandbox.run(&format!("{command} --exclude */work/*"));

    ran.exits(1).says("--exclude */work/* matches").says("start the pattern with /");
    let ran = sandbox.run(&format!("{command} --exclude /*/work/*"));
    ran.exits(0).never_says("matches");
    assert_eq!(sandbox.upgraded(), ["a.tfstate"]);
}

#[test]
fn rollout_status_counts_only_what_is_taken() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", old_trail().to_string());
    sandbox.write("b.json", old_trail().to_string());
    let reached = |options: &str| {
        let report = sandbox.run(&format!("rollout status . {options} --format json")).json();
        items(&report["stages"]).iter().filter_map(|it| it["resources"].as_u64()).sum::<u64>()
    };

    assert_eq!([reached(""), reached("--exclude b.json")], [2, 1]);
}

#[test]
fn a_pattern_that_matches_nothing_passes_no_gate() {
    let sandbox = Sandbox::pending(&STATES);

    sandbox.run("plan . --include pord").exits(0).says("warning: found no state in --include pord");
    sandbox.run("plan . --include pord --strict").exits(1);
    sandbox.run("plan . --exclude pord").exits(0).says("--exclude pord matches no state");
    sandbox.run("plan dev prod --include dev --strict").exits(0).never_says("no state");
    sandbox.run("plan . --include [a").exits(1).says("--include: [a is no valid pattern");
    sandbox.run("apply . --auto-approve").exits(0);
    sandbox.run("rollback --include pord --auto-approve").exits(1).says("matches no state");
    assert_eq!(sandbox.upgraded(), STATES);
}

#[rstest]
#[case("plan . --strict --exclude *")]
#[case("audit . --detailed-exitcode --exclude dev --exclude prod")]
#[case("apply . --strict --auto-approve --include dev --exclude *.tfstate")]
#[case("check . --exclude *")]
#[case("check --config-only . --exclude *")]
fn leaving_everything_out_passes_no_gate(#[case] line: &str) {
    let sandbox = Sandbox::pending(&STATES);
    sandbox.write("dev/main.tf", "");

    sandbox.run(line).exits(1).says("in what --exclude leaves");
    sandbox.run(&format!("{line} --allow-empty")).exits(0);
}

#[test]
fn a_target_that_cannot_be_searched_may_hold_what_is_included() {
    let sandbox = Sandbox::pending(&["repo/a/terraform.tfstate"]);
    sandbox.write("repo/a/main.tf", "");
    sandbox.write("repo/b/main.tf", "terraform {\nbackend \"s3\" { bucket = var.unset }\n}");

    sandbox.run("plan --workdirs repo --include repo/a").exits(1).says("1 failed, 1 pending");
    sandbox.run("plan --workdirs repo --exclude repo/b").exits(0).says("1 state: 1 pending");
}

#[test]
fn a_state_that_is_excluded_under_one_name_is_not_written_under_another() {
    let sandbox = Sandbox::pending(&["dev/b.tfstate", "prod/a.tfstate"]);
    symlink("../prod/a.tfstate", sandbox.path("dev/a.tfstate")).unwrap();

    sandbox.run("apply . --exclude prod --auto-approve").exits(0);
    sandbox.run("apply dev --exclude prod --auto-approve").exits(0);

    assert_eq!(sandbox.upgraded(), ["dev/b.tfstate"]);
}

#[test]
fn a_limit_takes_the_first_pending_states_each_time() {
    let names: Vec<String> = (10..50).map(|number| format!("{number}.tfstate")).collect();
    let sandbox = Sandbox::pending(&names.iter().map(String::as_str).collect::<Vec<_>>());
    sandbox.run("apply 11.tfstate --auto-approve").exits(0);

    let ran = sandbox.run("apply . --limit 3 --jobs 8 --auto-approve --detailed-exitcode");

    ran.exits(2).says("36 pending, 3 upgraded, 1 current").says("36 states held back");
    assert_eq!(sandbox.upgraded(), names[..4]);
    let ran = sandbox.feed("apply . --limit 2", "yes\n");
    ran.exits(0).says("Within --limit: 15.tfstate").says("Upgrade 2 states?");
    assert_eq!(sandbox.upgraded(), names[..6]);
    sandbox.run("apply . --limit 0").exits(1);
    sandbox.run("apply . --limit 99 --auto-approve").exits(0).never_says("held back");
    assert_eq!(sandbox.upgraded(), names);
}

#[test]
fn the_filter_has_nothing_to_choose() {
    let ran = Sandbox::new().feed("apply - --exclude *", old_string());

    assert_eq!(ran.exits(1).says("nothing to choose").stdout, "");
}
