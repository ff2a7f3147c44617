//! Runs a page's commands in one shell, as a reader would, and compares what they print.
//!
//! | block | is |
//! | --- | --- |
//! | `console` | commands after `$ `, each with its output, in which `...` stands for any text |
//! | `sh` | commands that must succeed, one to a line |
//! | `LANGUAGE file=PATH` | a file to save |

use std::path::Path;
use std::process::Command;

use regex::Regex;

use crate::support::*;

const END: &str = "--- exit code ";

pub(super) struct Step {
    command: String,
    /// `None` if the page does not show it.
    output: Option<String>,
}

impl Step {
    pub(super) fn has_output(&self) -> bool {
        self.output.is_some()
    }
}

pub(super) fn steps_of(page: &str) -> Vec<Step> {
    let (text, mut steps) = (std::fs::read_to_string(page).unwrap(), Vec::new());
    for block in text.split("\n```").skip(1).step_by(2) {
        let (kind, body) = block.split_once('\n').unwrap();
        let unshown = |command: &str| Step { command: command.to_owned(), output: None };
        match (kind, kind.split_once(" file=")) {
            (_, Some((_, path))) => {
                steps.push(unshown(&format!("cat >{path} <<'END'\n{body}\nEND")))
            }
            ("sh", _) => steps.extend(body.lines().map(unshown)),
            ("console", _) => {
                for exchange in format!("\n{body}").split("\n$ ").skip(1) {
                    let (command, output) = exchange.split_once('\n').unwrap_or((exchange, ""));
                    steps.push(Step { output: Some(output.to_owned()), ..unshown(command) });
                }
            }
            _ => {}
        }
    }
    steps
}

/// Starts in `folder` of a sandbox that has the checkout as `upstate`. A command may fail only if
/// the page goes on to show its exit code.
pub(super) fn follow(steps: &[Step], folder: &str) {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(env!("CARGO_MANIFEST_DIR"), sandbox.path("upstate")).unwrap();
    let marked = |step: &Step| format!("{}\ns=$?; echo \"{END}$s\"; (exit $s)\n", step.command);
    let script: String = steps.iter().map(marked).collect();
    let programs = Path::new(env!("CARGO_BIN_EXE_upstate")).parent().unwrap().display();
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("exec 2>&1\n{script}")]).current_dir(sandbox.path(folder));
    shell.env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap()));
    shell
        .env("UPSTATE_DATA_DIR", sandbox.data())
        .env("NO_COLOR", "1")
        .env_remove("CARGO_TARGET_DIR");

    let printed = Ran::of(shell, "").stdout;

    let mut rest = printed.as_str();
    for (index, Step { command, output }) in steps.iter().enumerate() {
        let (actual, after) = rest.split_once(END).unwrap();
        let code;
        (code, rest) = after.split_once('\n').unwrap();
        let shows_code = steps.get(index + 1).is_some_and(|next| next.command == "echo $?");
        assert!(code == "0" || shows_code, "{command} exits with {code}:\n{actual}");
        let fits = output.as_ref().is_none_or(|shown| pattern(shown).is_match(actual));
        assert!(fits, "{command} prints:\n{actual}");
    }
}

fn pattern(shown: &str) -> Regex {
    let line = |line: &str| match line {
        "..." => "(?:.*\n)*".to_owned(),
        _ => regex::escape(line).replace(r"\.\.\.", ".*") + "\n",
    };
    Regex::new(&format!("^{}$", shown.lines().map(line).collect::<String>())).unwrap()
}
