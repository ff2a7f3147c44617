//! `runs`, and rolling back runs that were killed, cut short or piled on each other.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStderr, Command, Stdio};

use pretty_assertions::assert_eq;
use rstest::rstest;
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::*;

pub(crate) const STATES: [&str; 5] =
    ["a.tfstate", "b.tfstate", "c.tfstate", "d.tfstate", "e.tfstate"];
pub(crate) const PATIENT_APPLY: &str = "apply . --auto-approve --jobs 1 -lock-timeout=1m";

/// An apply that has written two of [`STATES`], and waits for the lock of the third.
pub(crate) struct Stuck {
    child: Child,
    log: Lines<BufReader<ChildStderr>>,
    holder: File,
    /// As it was printed.
    id: String,
}

impl Stuck {
    pub(crate) fn new(sandbox: &Sandbox, mut command: Command) -> Self {
        let holder = File::options().write(true).open(sandbox.path(STATES[2])).unwrap();
        fcntl_lock(&holder, FlockOperation::NonBlockingLockExclusive).unwrap();
        command.env("UPSTATE_LOG", "info").stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
        let said =
            log.by_ref().map(Result::unwrap).take_while(|it| !it.contains("waiting for the"));
        let announced = said.filter(|line| line.starts_with("Run ")).last().unwrap_or_default();
        let id = announced.split(' ').nth(1).unwrap_or_default().to_owned();
        Self { child, log, holder, id }
    }

    /// Sends the signal, frees the lock, and gives the exit code if there is one.
    pub(crate) fn end(mut self, signal: Signal) -> Option<i32> {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        if signal != Signal::HUP {
            self.child.wait().unwrap();
        }
        drop(self.holder);
        self.log.for_each(drop);
        self.child.wait().unwrap().code()
    }
}

fn apply(sandbox: &Sandbox, arguments: &str) -> String {
    let report =
        sandbox.run(&format!("apply {arguments} --auto-approve --format json")).exits(0).json();
    report["run"].as_str().unwrap().to_owned()
}

/// Each run's name, number of states and outcome.
fn listed(sandbox: &Sandbox) -> Value {
    let list = sandbox.run("runs list --format json").exits(0).json();
    items(&list["runs"]).iter().map(|it| json!([it["id"], it["states"], it["outcome"]])).collect()
}

#[rstest]
fn a_run_that_was_stopped_is_named_and_undone_with_its_rerun(
    #[values(Signal::KILL, Signal::TERM)] signal: Signal,
) {
    let sandbox = Sandbox::pending(&STATES);
    let original = sandbox.files();
    let stuck = Stuck::new(&sandbox, sandbox.command(PATIENT_APPLY));
    let first = stuck.id.clone();
    assert_eq!(listed(&sandbox), json!([[first, 2, "running"]]));
    sandbox.run("rollback --auto-approve").exits(1).says("is still running");
    sandbox.run("runs prune --keep 0").exits(0).says("Deleted 0 runs");
    stuck.end(signal);

    let rerun = sandbox.run("apply . --auto-approve").exits(0);
    let second = listed(&sandbox)[0][0].as_str().unwrap().to_owned();
    let both = format!("rollback {second} {first}");
    rerun.says(&both);
    assert_eq!(listed(&sandbox), json!([[second, 3, "finished"], [first, 2, "interrupted"]]));

    sandbox.run("rollback --auto-approve").exits(0).says("3 restored").says(&both);
    sandbox.run(&format!("{both} --auto-approve")).exits(0).never_says("interrupted");
    assert!(sandbox.files() == original);
    assert_eq!(listed(&sandbox), json!([[second, 3, "rolled-back"], [first, 2, "rolled-back"]]));
}

#[test]
fn a_run_that_was_stopped_on_other_targets_is_not_named() {
    let sandbox = Sandbox::pending(&STATES);
    Stuck::new(&sandbox, sandbox.command(PATIENT_APPLY)).end(Signal::KILL);

    sandbox.run("apply e.tfstate --auto-approve").exits(0).never_says("interrupted");
    sandbox.run("rollback --auto-approve").exits(0).never_says("interrupted");
}

#[test]
fn several_runs_on_one_state_are_undone_newest_first_in_any_order() {
    let sandbox = Sandbox::pending(&STATES[..2]);
    let original = sandbox.files();
    let (first, second) =
        (apply(&sandbox, "."), apply(&sandbox, "a.tfstate --terraform-version 1.9.0"));
    let line = format!("rollback {first} {second} --format json");

    let report = sandbox.feed(&line, "yes\n").exits(0).says("Restore 2 states?").json();

    assert!(sandbox.files() == original);
    assert_eq!((&report["run"], &report["runs"]), (&json!(second), &json!([second, first])));
    let again = sandbox.run(&line).exits(0).json();
    assert!(items(&again["states"]).iter().all(|it| it["status"] == "unchanged"));
}

#[test]
fn a_write_between_two_runs_stops_the_undoing_of_the_earlier() {
    let sandbox = Sandbox::pending(&STATES[..1]);
    let first = apply(&sandbox, ".");
    let theirs = sandbox.text("a.tfstate").replace("hunter2", "hunter3");
    sandbox.write("a.tfstate", &theirs);
    let second = apply(&sandbox, ". --terraform-version 1.9.0");

    sandbox
        .run(&format!("rollback {first} {second} --auto-approve"))
        .exits(1)
        .says("has changed since");

    assert_eq!(sandbox.text("a.tfstate"), theirs);
    assert_eq!(listed(&sandbox), json!([[second, 1, "rolled-back"], [first, 1, "finished"]]));
}

#[test]
fn a_run_is_rolled_back_once_all_its_states_are() {
    let sandbox = Sandbox::pending(&STATES[..2]);
    let old = sandbox.read("a.tfstate");
    let id = apply(&sandbox, ".");

    sandbox.run("rollback --include a.tfstate --auto-approve").exits(0);

    let shown = sandbox.run(&format!("runs show {id} --format json")).exits(0).json();
    let marks: Vec<_> = items(&shown["states"]).iter().map(|it| &it["rolled_back"]).collect();
    assert_eq!(json!([shown["outcome"], marks]), json!(["finished", [true, false]]));
    assert_eq!(fs::read(shown["states"][0]["backup"].as_str().unwrap()).unwrap(), old);
    sandbox.run(&format!("runs show {id}")).says("a.tfstate   rolled back").never_says("hunter2");
    sandbox.run("rollback --include b.tfstate --auto-approve").exits(0);
    assert_eq!(listed(&sandbox), json!([[id, 2, "rolled-back"]]));
    for (schema, line) in [("runs", "runs list".to_owned()), ("run", format!("runs show {id}"))] {
        let schema = sandbox.run(&format!("schema {schema}")).json();
        assert!(jsonschema::is_valid(
            &schema,
            &sandbox.run(&format!("{line} --format json")).json()
        ));
    }
}

#[rstest]
#[case::at_a_line(0, true)]
#[case::within_a_line(30, true)]
#[case::by_an_older_release(30, false)]
fn a_journal_that_is_cut_short_names_the_backups_left_over(
    #[case] more: usize,
    #[case] has_status: bool,
) {
    let sandbox = Sandbox::pending(&STATES);
    let folder = sandbox.data().join("runs").join(apply(&sandbox, ". --jobs 1"));
    let (journal, entries) =
        (folder.join("journal.jsonl"), read_lines(folder.join("journal.jsonl")));
    let text = fs::read_to_string(&journal).unwrap();
    let end = text.match_indices('\n').nth(3).unwrap().0 + 1;
    fs::write(&journal, &text[..end + more]).unwrap();
    if !has_status {
        fs::remove_file(folder.join("status.json")).ok();
    }

    let ran = sandbox.run("rollback --auto-approve").exits(1).says("3 restored");

    let is_named = |entry: &Value| ran.stderr.contains(entry["before"].as_str().unwrap());
    assert_eq!(
        entries[1..].iter().map(is_named).collect::<Vec<_>>(),
        [false, false, false, true, true]
    );
    assert_eq!(listed(&sandbox)[0][2], "finished");
    fs::write(&journal, "").unwrap();
    sandbox.run("rollback").exits(1).says(entries[1]["before"].as_str().unwrap());
}

#[test]
fn a_journal_that_is_cut_short_is_noticed_where_states_share_a_backup() {
    let sandbox = Sandbox::pending(&STATES);
    STATES.iter().for_each(|name| sandbox.write(name, old_string()));
    let journal = sandbox.data().join("runs").join(apply(&sandbox, ".")).join("journal.jsonl");
    let text = fs::read_to_string(&journal).unwrap();
    fs::write(&journal, text.split_inclusive('\n').take(4).collect::<String>()).unwrap();

    sandbox.run("rollback --auto-approve").exits(1).says("lists 3 of 5 states").says(".backup");
}

#[test]
fn pruning_deletes_what_is_both_old_and_not_kept() {
    let sandbox = Sandbox::pending(&STATES);
    let (runs, ids) = (sandbox.data().join("runs"), STATES.map(|name| apply(&sandbox, name)));
    let old = ["20200101T000000.000000Z-1", "20200102T000000.000000Z-1"];
    fs::rename(runs.join(&ids[0]), runs.join(old[0])).unwrap();
    fs::rename(runs.join(&ids[1]), runs.join(old[1])).unwrap();
    fs::create_dir(runs.join("someone's folder")).unwrap();
    let prune = |options: &str| {
        sandbox.run(&format!("runs prune {options} --format json")).exits(0).json()["pruned"].take()
    };
    sandbox.run("runs list").exits(0).says("2020-01-02T00:00:00Z   finished").says("runs prune");

    sandbox.run("runs prune").exits(1).says("--older-than");
    sandbox.run("runs prune --older-than 30").exits(1).says("with its unit");
    assert_eq!(prune("--older-than 30d --keep 4"), json!([old[0]]));
    assert_eq!(prune("--older-than 2w"), json!([old[1]]));
    assert_eq!(prune("--keep 1"), json!([ids[3], ids[2]]));

    assert_eq!(fs::read_dir(&runs).unwrap().count(), 2);
    sandbox.run("rollback --auto-approve").exits(0).says("e.tfstate   restored");
}

/// Spelt out here, so that a change to the format cannot pass unnoticed.
#[test]
fn a_version_1_status_stays_readable() {
    let sandbox = Sandbox::pending(&STATES[..2]);
    let id = apply(&sandbox, ".");
    let write = |version| {
        let status = json!({
            "run_status_version": version, "follows": [], "entries": 2, "is_finished": false,
            "unwritten": [1], "undone": [], "is_rolled_back": false,
        });
        fs::write(sandbox.data().join("runs").join(&id).join("status.json"), status.to_string())
    };

    write(2).unwrap();
    sandbox.run("runs list").exits(1).says("use a newer upstate");
    write(1).unwrap();
    assert_eq!(listed(&sandbox), json!([[id, 1, "interrupted"]]));
}
