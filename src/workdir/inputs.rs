//! What a run is given besides its files: `-var`, `-var-file`, `-backend-config`, the environment.

use crate::config::Environment;
use crate::config::terraform::{Assignment, Module, TerraformDialect};
use crate::error::{Error, Result};

/// It holds secrets, and so is not `Debug`.
#[derive(Clone, Default)]
pub(crate) struct Inputs {
    /// In the order given: a later one wins.
    pub(super) assignments: Vec<Assignment>,
    pub(super) backend_config: Vec<String>,
    pub(super) environment: Environment,
}

impl Inputs {
    /// These options, after those that the process's environment would give to `init`.
    pub(crate) fn new(assignments: &[Assignment], backend_config: &[String]) -> Result<Self> {
        let mut inputs = Self { environment: Environment::of_process(), ..Self::default() };
        for name in ["TF_CLI_ARGS_init", "TF_CLI_ARGS"] {
            let cut_short = || {
                Error::usage(format!("{name} ends within quotes or an option")).hint("correct it")
            };
            let words = shell_words(inputs.variable(name).unwrap_or_default());
            inputs.take_options(words.ok_or_else(cut_short)?).ok_or_else(cut_short)?;
        }
        inputs.assignments.extend_from_slice(assignments);
        inputs.backend_config.extend_from_slice(backend_config);
        let is_bare = |it: &Assignment| matches!(it, Assignment::Pair(pair) if !pair.contains('='));
        if inputs.assignments.iter().any(is_bare) {
            return Err(Error::usage("a -var has no equals sign").hint("write -var NAME=VALUE"));
        }
        if inputs.backend_config.iter().any(|option| lacks_a_name(option)) {
            return Err(Error::usage("a -backend-config does not start with a setting's name")
                .hint("write -backend-config=NAME=VALUE"));
        }
        Ok(inputs)
    }

    pub(super) fn has_backend_file(&self) -> bool {
        self.backend_config.iter().any(|option| !option.is_empty() && !option.contains('='))
    }

    /// An environment variable, unless it is empty.
    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        self.environment.non_empty(name)
    }

    /// What the names in a module mean, given these inputs.
    pub(super) fn dialect<'a>(&'a self, module: Option<&'a Module>) -> TerraformDialect<'a> {
        TerraformDialect::new(module, &self.assignments, &self.environment)
    }

    /// Keeps the three options that bear on a backend, and passes over the others. `None` if the
    /// last one lacks its value.
    fn take_options(&mut self, words: Vec<String>) -> Option<()> {
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let (option, attached) = word.split_once('=').unzip();
            let mut value = || attached.map(str::to_owned).or_else(|| words.next());
            match option.unwrap_or(&word) {
                "-var" | "--var" => self.assignments.push(Assignment::Pair(value()?)),
                "-var-file" | "--var-file" => {
                    self.assignments.push(Assignment::File(value()?.into()));
                }
                "-backend-config" | "--backend-config" => self.backend_config.push(value()?),
                _ => {}
            }
        }
        Some(())
    }
}

/// Whether what stands before the `=` is rather a URL or a key in base64, and must not be shown.
fn lacks_a_name(option: &str) -> bool {
    let Some((name, value)) = option.split_once('=') else { return false };
    let is_of_a_name = |it: char| it.is_ascii_alphanumeric() || "_-. ".contains(it);
    let is_padding = matches!(value, "" | "=") && name.contains(char::is_uppercase);
    is_padding || !name.chars().all(is_of_a_name)
}

/// Splits as a shell does, and expands nothing. `None` if the line ends within quotes.
///
/// To the tools `#` starts no comment and CR ends a word. shlex has it the other way round, and
/// would lose the options that follow. So a NUL, which no variable can hold, stands in for `#`.
fn shell_words(line: &str) -> Option<Vec<String>> {
    let line = line.replace('#', "\0").replace("\r\n", "\n").replace('\r', "\n");
    Some(shlex::split(&line)?.iter().map(|word| word.replace('\0', "#")).collect())
}
