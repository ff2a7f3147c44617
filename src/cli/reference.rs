//! Makes `docs/options.md` from the definitions that `--help` comes from, and keeps it current.

use std::collections::BTreeMap;

use clap::{Arg, Command, CommandFactory};

use super::args::Cli;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/options.md");
const RENEW: &str = "UPSTATE_RENEW_DOCS=1 cargo test reference";

#[test]
fn the_option_reference_is_current() {
    if std::env::var_os("UPSTATE_RENEW_DOCS").is_some() {
        std::fs::write(PAGE, page()).unwrap();
    }

    pretty_assertions::assert_eq!(std::fs::read_to_string(PAGE).unwrap(), page(), "run {RENEW}");
}

fn page() -> String {
    let mut upstate = Cli::command().disable_help_subcommand(true).disable_help_flag(true);
    upstate.build();
    let mut page = format!(
        "# Commands and options\n\n<!-- Made from src/cli. To renew it: {RENEW} -->\n\n\
         `upstate COMMAND --help` has the same, with examples. [Command line](cli.md) explains \
         targets, variables and exit codes.\n\n| command | does |\n| --- | --- |\n"
    );
    // An option that several commands have in the same sense is described once.
    let mut takers = BTreeMap::<[String; 2], Vec<String>>::new();
    for option in upstate.get_arguments().filter(|it| it.is_global_set()) {
        takers.extend(describe(option).map(|described| (described, vec!["all".to_owned()])));
    }
    for (name, command) in leaves(&upstate, "") {
        let operands: String = command.get_positionals().map(|it| format!(" {it}")).collect();
        let about = command.get_about().unwrap().to_string();
        page += &format!("| `upstate {name}{operands}` | {} |\n", cell(&about));
        for option in command.get_arguments().filter(|it| !it.is_global_set()) {
            if let Some(described) = describe(option) {
                takers.entry(described).or_default().push(name.clone());
            }
        }
    }
    let (options, operands): (Vec<_>, Vec<_>) =
        takers.into_iter().partition(|([name, _], _)| name.starts_with('-'));
    for (title, rows) in [("Operands", operands), ("Options", options)] {
        page += &format!("\n## {title}\n\n| | commands | meaning |\n| --- | --- | --- |\n");
        for ([name, meaning], commands) in rows {
            page += &format!("| `{name}` | {} | {meaning} |\n", commands.join(", "));
        }
    }
    page
}

/// The commands that have no others below them, with their whole names.
fn leaves<'a>(parent: &'a Command, prefix: &str) -> Vec<(String, &'a Command)> {
    let of_one = |command: &'a Command| {
        let name = format!("{prefix}{}", command.get_name());
        if command.has_subcommands() {
            leaves(command, &(name + " "))
        } else {
            vec![(name, command)]
        }
    };
    parent.get_subcommands().flat_map(of_one).collect()
}

/// Its name and its meaning. `None` if it is hidden, or there is nothing to say about it.
fn describe(option: &Arg) -> Option<[String; 2]> {
    let mut meaning = Vec::from_iter(option.get_help().map(ToString::to_string));
    if option.get_action().takes_values() {
        let values = option.get_possible_values();
        let values: Vec<_> = values.iter().map(|value| value.get_name()).collect();
        meaning.extend((!values.is_empty()).then(|| format!("[one of: {}]", values.join(", "))));
        let defaults = option.get_default_values().iter();
        meaning.extend(defaults.map(|value| format!("[default: {}]", value.display())));
    }
    let short = option.get_short().map(|short| format!(", -{short}")).unwrap_or_default();
    let name = format!("{option}{short}").replace('|', r"\|");
    let is_shown = !option.is_hide_set() && !meaning.is_empty();
    is_shown.then(|| [name, cell(&meaning.join(" "))])
}

fn cell(text: &str) -> String {
    text.replace('|', r"\|").replace('*', r"\*").replace('<', "&lt;")
}
