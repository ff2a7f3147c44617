//! Makes `docs/options.md` from the definitions that `--help` comes from, and keeps it current.

use clap::{Arg, Command, CommandFactory};
use indexmap::IndexMap;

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
    let mut takers = IndexMap::<String, Vec<String>>::new();
    for (name, command) in leaves(&upstate, "") {
        let operands: String = command.get_positionals().map(|it| format!(" {it}")).collect();
        let about = command.get_about().unwrap().to_string();
        page += &format!("| `upstate {name}{operands}` | {} |\n", cell(&about));
        for option in command.get_arguments().filter(|it| !it.is_global_set()) {
            if let Some(row) = row(option) {
                takers.entry(row).or_default().push(format!("`{name}`"));
            }
        }
    }
    let mut sections = IndexMap::<String, String>::new();
    let globals = upstate.get_arguments().filter(|it| it.is_global_set());
    sections.insert("Every command".to_owned(), globals.filter_map(row).collect());
    for (row, commands) in takers {
        *sections.entry(commands.join(", ")).or_default() += &row;
    }
    for (commands, rows) in sections {
        page += &format!("\n## {commands}\n\n| | meaning |\n| --- | --- |\n{rows}");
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

/// `None` if the option is hidden, or there is nothing to say about it.
fn row(option: &Arg) -> Option<String> {
    let mut meaning = Vec::from_iter(option.get_help().map(ToString::to_string));
    if option.get_action().takes_values() {
        let values = option.get_possible_values();
        let values: Vec<_> = values.iter().map(|value| value.get_name()).collect();
        meaning.extend((!values.is_empty()).then(|| format!("[one of: {}]", values.join(", "))));
        let defaults = option.get_default_values().iter();
        meaning.extend(defaults.map(|value| format!("[default: {}]", value.display())));
    }
    let short = option.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
    let name = format!("{short}{option}").replace('|', r"\|");
    let is_shown = !option.is_hide_set() && !meaning.is_empty();
    is_shown.then(|| format!("| `{name}` | {} |\n", cell(&meaning.join(" "))))
}

fn cell(text: &str) -> String {
    text.replace('|', r"\|").replace('*', r"\*").replace('<', "&lt;")
}
