//! What a run is given besides its files: `-var`, `-var-file`, `-backend-config`, the environment.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::config::Environment;
use crate::config::terraform::{Assignment, Module, TerraformDialect};
use crate::config::terragrunt::AccountLookup;
use crate::error::{Error, Result};
use crate::store::aws_account;

/// It holds secrets, and so is not `Debug`.
#[derive(Clone, Default)]
pub(crate) struct Inputs {
    /// In the order given: a later one wins.
    pub(super) assignments: Vec<Assignment>,
    pub(super) backend_config: Vec<String>,
    pub(super) environment: Environment,
    /// Set if a unit may ask AWS for its account.
    pub(super) account: Option<AccountLookup>,
    /// A pattern gave them, and may have given the same directory others.
    pub(super) is_one_of_several: bool,
}

/// The files among the inputs. Their names are no secrets, so a journal may keep them.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct InputFiles {
    pub(crate) backend_config: Vec<String>,
    pub(crate) var_file: Vec<PathBuf>,
}

impl InputFiles {
    pub(crate) fn to_inputs(&self) -> Result<Inputs> {
        let files: Vec<_> = self.var_file.iter().cloned().map(Assignment::File).collect();
        Inputs::new(&files, &self.backend_config)
    }
}

impl Inputs {
    /// These options, after those that the process's environment would give to `init`.
    pub(crate) fn new(assignments: &[Assignment], backend_config: &[String]) -> Result<Self> {
        let mut inputs = Self::of_environment();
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

    /// Those of the process's environment, without any option.
    pub(super) fn of_environment() -> Self {
        Self { environment: Environment::of_process(), ..Self::default() }
    }

    /// Lets `get_aws_account_id` ask AWS.
    #[must_use]
    pub(crate) fn asking_aws(self) -> Self {
        Self { account: Some(aws_account), ..self }
    }

    /// The same, after the options among `words`.
    pub(super) fn after_options(&self, words: Vec<String>) -> Result<Self> {
        let (assignments, backend_config) = Default::default();
        let mut inputs = Self { assignments, backend_config, ..self.clone() };
        let cut_short =
            || Error::config("extra_arguments end within an option").hint("correct them");
        inputs.take_options(words).ok_or_else(cut_short)?;
        inputs.assignments.extend_from_slice(&self.assignments);
        inputs.backend_config.extend_from_slice(&self.backend_config);
        Ok(inputs)
    }

    pub(crate) fn files(&self) -> InputFiles {
        let var_files = self.assignments.iter().filter_map(|assignment| match assignment {
            Assignment::File(path) => Some(path.clone()),
            Assignment::Pair(_) => None,
        });
        let backend_files = self.backend_config.iter().filter(|option| is_file(option));
        InputFiles {
            backend_config: backend_files.cloned().collect(),
            var_file: var_files.collect(),
        }
    }

    pub(super) fn has_backend_file(&self) -> bool {
        self.backend_config.iter().any(|option| is_file(option))
    }

    /// Whether other options would lead the same directory to other states.
    pub(crate) fn choose_the_state(&self) -> bool {
        self.is_one_of_several || !self.backend_config.is_empty()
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

/// Whether a `-backend-config` names a file.
pub(super) fn is_file(option: &str) -> bool {
    !option.is_empty() && !option.contains('=')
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
