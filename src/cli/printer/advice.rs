//! What to do next. A command in it is safe to paste into a shell, and safe to publish.

use std::path::PathBuf;

use crate::cli::terminal::{count, harmless};
use crate::plan::Repairs;
use crate::text::shell_word;

/// Options whose values may be secrets, as a URL may hold one.
const PRIVATE_OPTIONS: [&str; 2] = ["var", "backend-config"];
const MAX_LINE: usize = 200;

/// One line at the end of a report.
pub(in crate::cli) enum Advice {
    /// This `audit` again, as a `plan`.
    Plan,
    /// This `plan` again, as an `apply`.
    Apply,
    /// This command again, as a `plan` with the repairs that its notes offer.
    Repair {
        command: &'static str,
        repairs: Repairs,
    },
    ApplySaved {
        file: PathBuf,
    },
    FindCopies {
        folder: PathBuf,
    },
    /// So many states are past `--limit`, or not in the saved plan.
    HeldBack {
        states: usize,
    },
    /// This run, if it wrote anything, and the interrupted ones on its targets.
    UndoWithInterrupted {
        runs: Vec<String>,
    },
    Refresh,
    Undo {
        run: String,
    },
    /// So many states are, or would be, upgraded past their directory's lock file.
    MoveLockFiles {
        states: usize,
    },
    /// So many states fail `--strict`.
    Strict {
        states: usize,
    },
    /// Targets that hold no state.
    Empty {
        targets: Vec<String>,
    },
}

impl Advice {
    /// The words, which lead up to the command if there is one.
    pub(super) fn words(&self) -> String {
        match self {
            Self::Plan => "To see the changes: ".to_owned(),
            Self::Repair { .. } => "To see the repairs: ".to_owned(),
            Self::Apply | Self::ApplySaved { .. } => "To upgrade: ".to_owned(),
            Self::HeldBack { states } => format!(
                "{} held back by --limit or --plan, and still pending.",
                count(*states, "state")
            ),
            Self::UndoWithInterrupted { .. } => {
                "An earlier run on these states was interrupted. To undo its work too: ".to_owned()
            }
            Self::FindCopies { folder } => {
                format!("The copies are in {}.", harmless(&folder.to_string_lossy()))
            }
            Self::Refresh => {
                "An upgrade is not a refresh: make the next plan with refresh on.".to_owned()
            }
            Self::Undo { .. } => "To undo: ".to_owned(),
            Self::MoveLockFiles { states } => format!(
                "For {}, the upgrade goes past the release in the lock file, which may refuse the \
                 result. The lock file must move first: run init -upgrade in Terraform or OpenTofu.",
                count(*states, "state")
            ),
            Self::Strict { states } => format!(
                "{} did not pass --strict, which writes no such state: see the notes.",
                count(*states, "state")
            ),
            Self::Empty { targets } => {
                format!("Targets that hold no state: {}", harmless(&targets.join(", ")))
            }
        }
    }

    /// Whether the words hold text of the user's.
    pub(super) fn quotes_user(&self) -> bool {
        matches!(self, Self::FindCopies { .. } | Self::Empty { .. })
    }

    pub(super) fn command(&self) -> Option<String> {
        let typed = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        let arguments = match self {
            Self::Plan => again(typed, "audit", "plan", ""),
            Self::Apply => again(typed, "plan", "apply", ""),
            Self::Repair { command, repairs } => {
                let options: String = repairs.iter().map(|it| format!(" {it}")).collect();
                again(typed, command, "plan", &options)
            }
            Self::Undo { run } => format!("rollback {run}"),
            Self::UndoWithInterrupted { runs } => format!("rollback {}", runs.join(" ")),
            Self::ApplySaved { file } => {
                format!("apply --plan={}", harmless(&shell_word(&file.to_string_lossy())))
            }
            _ => return None,
        };
        Some(format!("upstate {arguments}"))
    }
}

/// The advice as plain text.
pub(in crate::cli) fn lines(advice: &[Advice]) -> String {
    let line = |it: &Advice| format!("{}{}\n", it.words(), it.command().unwrap_or_default());
    advice.iter().map(line).collect()
}

/// The arguments with `next` in place of the command `this`, less those that only shape a report
/// or that only `this` takes. `more` has further options, each after a space.
fn again(mut words: impl Iterator<Item = String>, this: &str, next: &str, more: &str) -> String {
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        match option(&word) {
            Some("format" | "save") if !word.contains('=') => drop(words.next()),
            Some("format" | "save" | "detailed-exitcode" | "allow-unknown") => {}
            _ => kept.push(word),
        }
    }
    if let Some(command) = kept.iter_mut().find(|word| *word == this) {
        next.clone_into(command);
    }
    let is_private = |word: &String| {
        word.contains("://") || option(word).is_some_and(|name| PRIVATE_OPTIONS.contains(&name))
    };
    let line = kept.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ");
    if line.len() > MAX_LINE || harmless(&line) != line || kept.iter().any(is_private) {
        let and = if more.is_empty() { "" } else { " and" };
        format!("{next}, with the same arguments{and}{more}")
    } else {
        line + more
    }
}

fn option(word: &str) -> Option<&str> {
    word.strip_prefix('-')?.trim_start_matches('-').split('=').next()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case::format("--format html plan . --diff", "apply . --diff")]
    #[case::joined_format("plan --format=csv format", "apply format")]
    #[case::file_of_variables("plan . -var-file a", "apply . -var-file a")]
    #[case::variable("plan . -var key=hunter2", "apply, with the same arguments")]
    #[case::setting("plan . --backend-config=key=hunter2", "apply, with the same arguments")]
    #[case::url("plan postgres://u:hunter2@db/states", "apply, with the same arguments")]
    fn repeats_only_what_may_be_published(#[case] line: &str, #[case] expected: &str) {
        let words = line.split(' ').map(str::to_owned);

        assert_eq!(super::again(words, "plan", "apply", ""), expected);
    }
}
