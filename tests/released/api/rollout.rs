//! The flag and its decisions.

use semver::{Version, VersionReq};
use upstate::{Decision, FlagError, Reason, Rollout};

const _: fn(Rollout, &str) -> Rollout = Rollout::enable;
const _: fn(Rollout, &str) -> Rollout = Rollout::disable;
const _: fn(&Rollout, &str, Option<&Version>) -> Decision = Rollout::decide;

fn _rollout<File: AsRef<[u8]>, Variable: Fn(&str) -> Option<String>>() {
    let _: fn(File) -> Result<Rollout, FlagError> = Rollout::parse;
    let _: fn(Rollout, Variable) -> Rollout = Rollout::with_environment;
}

const _: [Reason; 3] = [Reason::Switch, Reason::Environment, Reason::Override];
const _: fn(VersionReq) -> Reason = Reason::Requirement;
const _: fn(Option<usize>) -> Reason = Reason::Stage;

fn _fields(decision: Decision, error: FlagError) {
    let Decision { on, reason, .. } = decision;
    let _: (bool, Reason) = (on, reason);

    let FlagError { line, message, .. } = error;
    let _: (usize, String) = (line, message);
}
