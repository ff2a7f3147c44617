//! The commands and options of each release.
//!
//! The program reads its arguments in order and stops at `--help`. So a line that ends in `--help`
//! succeeds only if all before it is accepted, and it does nothing.

use std::collections::BTreeMap;

use rstest::rstest;
use serde::Deserialize;

use super::in_each_release;
use crate::support::{Sandbox, read_json};

/// An option such as `--out`, or an operand such as `TARGET`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Argument {
    name: String,
    /// Short names, and Terraform's spelling with one dash.
    #[serde(default)]
    aliases: Vec<String>,
    /// All the values that it takes, or examples of them. A switch has none.
    #[serde(default)]
    values: Vec<String>,
    #[serde(default)]
    value_is_optional: bool,
    default: Option<String>,
    repeats: bool,
}

impl Argument {
    fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(&self.aliases)
    }

    fn is_operand(&self) -> bool {
        !self.name.starts_with('-')
    }

    /// Whether it ends the program, as `--help` does.
    fn is_final(&self) -> bool {
        ["--help", "--version"].contains(&self.name.as_str())
    }

    /// The ways to give it: under each name, in each form, and with each value.
    fn uses(&self) -> Vec<String> {
        if self.is_operand() {
            return self.values.clone();
        }
        let Some((example, other_values)) = self.values.split_first() else {
            return self.names().cloned().collect();
        };
        let mut uses = Vec::new();
        for name in self.names() {
            uses.push(format!("{name}={example}"));
            uses.push(match self.value_is_optional {
                true => name.clone(),
                false => format!("{name} {example}"),
            });
        }
        uses.extend(other_values.iter().map(|value| format!("{}={value}", self.name)));
        uses
    }

    /// Its entry in a command's help, as one line.
    fn entry_in(&self, help: &str) -> String {
        let is_heading = |line: &str| {
            let indent = line.len() - line.trim_start().len();
            indent <= 6 && line.trim_start().starts_with(['-', '<', '['])
        };
        let is_own = |line: &str| {
            let names = line.split([' ', ',', '[', ']', '<', '>']).filter(|it| !it.is_empty());
            is_heading(line) && names.take(2).any(|name| name == self.name)
        };
        let mut lines = help.lines().skip_while(|line| !is_own(line));
        let heading = lines.next().unwrap_or_else(|| panic!("{} is not in:\n{help}", self.name));
        let entry = std::iter::once(heading).chain(lines.take_while(|line| !is_heading(line)));
        entry.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    }
}

/// Each command of each release, with its arguments.
fn commands() -> Vec<(String, Vec<Argument>)> {
    let read = |path| serde_json::from_value::<BTreeMap<_, _>>(read_json(path)).unwrap();
    in_each_release("options.json").into_iter().flat_map(read).collect()
}

#[track_caller]
fn assert_accepted(sandbox: &Sandbox, line: &str) {
    let ran = sandbox.run(line);
    assert_eq!(ran.code, 0, "`upstate {line}` is no longer accepted:\n{}", ran.stderr);
}

#[test]
fn every_argument_is_accepted_in_every_form() {
    let sandbox = Sandbox::new();
    for (command, arguments) in commands() {
        // To save runs, line N has the Nth use of every argument.
        let mut lines: BTreeMap<usize, String> = BTreeMap::new();
        for argument in arguments.iter().filter(|argument| !argument.is_final()) {
            let times = if argument.repeats { 2 } else { 1 };
            for (number, words) in argument.uses().iter().enumerate() {
                *lines.entry(number).or_default() += &format!(" {words}").repeat(times);
            }
        }
        for line in lines.values() {
            assert_accepted(&sandbox, &format!("{command}{line} --help"));
        }
        for name in arguments.iter().filter(|it| it.is_final()).flat_map(Argument::names) {
            assert_accepted(&sandbox, &format!("{command} {name}"));
        }
    }
}

#[test]
fn every_default_is_the_same() {
    let sandbox = Sandbox::new();
    for (command, arguments) in commands() {
        let help = sandbox.run(&format!("{command} -h")).exits(0).stdout;
        for argument in arguments {
            let Some(default) = &argument.default else { continue };
            let entry = argument.entry_in(&help);
            let is_same = entry.contains(&format!("[default: {default}]"));
            assert!(is_same, "in `upstate {command}`, the default was {default}: {entry}");
        }
    }
}

#[rstest]
#[case::command("nonesuch")]
#[case::option("plan --nonesuch")]
#[case::one_dash("plan -diff")]
#[case::value("plan --format=nonesuch")]
#[case::value_as_last_word("plan --jobs nonesuch")]
#[case::missing_value("plan --jobs")]
#[case::value_of_a_switch("plan --diff=2")]
#[case::repetition("plan --jobs=2 --jobs=2")]
#[case::operand("schema nonesuch")]
#[case::extra_operand("schema flags report")]
fn help_does_not_hide_a_refusal(#[case] line: &str) {
    Sandbox::new().run(&format!("{line} --help")).exits(1);
}
