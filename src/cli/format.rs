//! `--format`.

use clap::ValueEnum;

use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum OutputFormat {
    Text,
    Json,
    Markdown,
    Csv,
    Html,
    Sarif,
}

impl OutputFormat {
    /// For every command but `check`.
    pub(super) fn refuse_sarif(self) -> Result<()> {
        if self == Self::Sarif {
            return Err(Error::usage("--format sarif is only for check").hint("choose another"));
        }
        Ok(())
    }

    /// For a command that makes no report on a fleet, before it does anything.
    pub(super) fn require_text_or_json(self, command: &str) -> Result<()> {
        match self.to_possible_value() {
            Some(format) if !matches!(self, Self::Text | Self::Json) => {
                let name = format.get_name();
                Err(Error::usage(format!(
                    "--format {name} is only for audit, plan and apply, and for check"
                ))
                .hint(format!("`{command}` takes text or json")))
            }
            _ => Ok(()),
        }
    }
}
