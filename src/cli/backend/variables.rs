//! `-var` and `-var-file`, whose order among each other matters.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};

use crate::config::terraform::Assignment;
use crate::error::Result;
use crate::workdir::Inputs;

const HELP: &str = "Set input variables from a file in the working directory. Where a repository is \
                    searched, a * stands for each environment";

/// Written by hand, since clap's derive would keep the two options in separate lists.
pub(in crate::cli) struct Variables(Vec<Assignment>);

impl Variables {
    /// All that a working directory is evaluated with, given the values of `-backend-config`.
    pub(in crate::cli) fn to_inputs(&self, backend_config: &[String]) -> Result<Inputs> {
        Inputs::new(&self.0, backend_config)
    }
}

impl Args for Variables {
    fn augment_args(command: Command) -> Command {
        let option = |name: &'static str| Arg::new(name).long(name).action(ArgAction::Append);
        let pair = option("var").value_name("NAME=VALUE").help("Set an input variable");
        let file = option("var-file").value_name("FILE").value_parser(value_parser!(PathBuf));
        command.arg(pair).arg(file.help(HELP))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Variables {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let places = |name| matches.indices_of(name).into_iter().flatten();
        let pairs = matches.get_many("var").into_iter().flatten().cloned().map(Assignment::Pair);
        let files =
            matches.get_many("var-file").into_iter().flatten().cloned().map(Assignment::File);
        let mut given: Vec<_> =
            places("var").zip(pairs).chain(places("var-file").zip(files)).collect();
        given.sort_by_key(|(place, _)| *place);
        Ok(Self(given.into_iter().map(|(_, assignment)| assignment).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}
