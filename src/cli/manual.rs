//! `man`: one manual page for all the commands.

use std::io;

use clap::{Command, CommandFactory};
use clap_mangen::Man;

use super::args::Cli;
use super::examples;

const CLOSING: &str = r"
.SH ENVIRONMENT
.TP
.B UPSTATE_DATA_DIR
Where backups, journals and the cache go. Unset, the first two are in ~/.local/state/upstate and the
cache is in ~/.cache/upstate.
.TP
.BR UPSTATE_FLAGS ,\  UPSTATE_ENABLE ,\  UPSTATE_DISABLE
The flag file, and providers whose flag is on or off.
.TP
.B UPSTATE_LOG
off, error, warn, info, debug or trace.
.PP
Stores, provider caches and encryption take the variables that Terraform, OpenTofu and Pulumi take.
";

pub(super) fn page() -> io::Result<String> {
    let mut page = Vec::new();
    let manual = Man::new(Cli::command());
    manual.render_title(&mut page)?;
    manual.render_name_section(&mut page)?;
    manual.render_synopsis_section(&mut page)?;
    manual.render_options_section(&mut page)?;
    let mut page = String::from_utf8_lossy(&page).into_owned() + ".SH COMMANDS\n";
    for command in Cli::command().get_subcommands() {
        describe(command, "upstate", &mut page)?;
    }
    let ending = examples::UPSTATE.replace('-', r"\-");
    let ending = ending.replace("Examples:", ".SH EXAMPLES\n.nf");
    Ok(page + &ending.replace("\nExit codes: ", ".fi\n.SH EXIT STATUS\n") + CLOSING)
}

fn describe(command: &Command, parent: &str, page: &mut String) -> io::Result<()> {
    let name = format!("{parent} {}", command.get_name());
    if command.has_subcommands() {
        return command.get_subcommands().try_for_each(|inner| describe(inner, &name, page));
    }
    let (manual, mut text) = (Man::new(command.clone().disable_help_flag(true)), Vec::new());
    manual.render_description_section(&mut text)?;
    manual.render_options_section(&mut text)?;
    *page += &format!(".SS {name}\n");
    // Each part comes with a heading and the definition of an apostrophe, which the page has.
    let is_own = |line: &&str| ![".SH", ".ie ", ".el "].iter().any(|it| line.starts_with(it));
    page.extend(
        String::from_utf8_lossy(&text).lines().filter(is_own).flat_map(|line| [line, "\n"]),
    );
    Ok(())
}
