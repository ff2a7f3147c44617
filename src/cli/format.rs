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
}

impl OutputFormat {
    /// For a command that makes no report on a fleet, before it does anything.
    pub(super) fn require_text_or_json(self, command: &str) -> Result<()> {
        match self.to_possible_value() {
            Some(format) if !matches!(self, Self::Text | Self::Json) => {
                let name = format.get_name();
                Err(Error::usage(format!("--format {name} is only for audit, plan and apply"))
                    .hint(format!("`{command}` takes text or json")))
            }
            _ => Ok(()),
        }
    }
}
