//! What `--help` ends with: examples, and the exit codes. A test has each example parsed.

pub(super) const UPSTATE: &str = "\
Examples:
  upstate check --workdirs infra --provider aws@6.46.0  # what will this release break?
  upstate plan --workdirs infra                         # which states have an upgrade due?
  upstate apply --workdirs infra                        # ask, lock, back up and write
  upstate rollback                                      # undo that

Exit codes: 0 success; 1 an error, or a state failed or is blocked; 2 under --detailed-exitcode, \
an upgrade is due. check has its own.";

pub(super) const CHECK: &str = "\
Examples:
  upstate check --workdirs infra --provider aws@6.46.0     # before you raise the version
  upstate check --workdirs infra --fetch                   # after the lock files have moved
  upstate check --config-only infra --provider aws@6.46.0  # without credentials

Exit codes: 0 all is ready; 2 something needs changes or is blocked; 1 an error, or something \
could not be checked.";

pub(super) const AUDIT: &str = "\
Examples:
  upstate audit --workdirs infra                        # follow each root module to its states
  upstate audit s3://states/ --format html              # a page about a whole bucket
  upstate audit stack.json                              # a Pulumi export";

pub(super) const PLAN: &str = "\
Examples:
  upstate plan --workdirs infra --strict --detailed-exitcode  # for CI
  upstate plan app --diff                                     # with the attributes that change
  upstate plan --workdirs infra --save upgrade.plan           # to review, and apply later";

pub(super) const APPLY: &str = "\
Examples:
  upstate apply --workdirs infra                      # asks first
  upstate apply --plan upgrade.plan --limit 3         # three states of a saved plan
  upstate apply app --repair --provider aws@5.100.0   # go back to an older release
  upstate apply states --out upgraded                 # write copies";

pub(super) const ROLLBACK: &str = "\
Examples:
  upstate rollback                       # the last run
  upstate rollback --include '*/prod/*'  # a part of it";

pub(super) const RUNS: &str = "\
Examples:
  upstate runs list
  upstate runs prune --older-than 30d";

pub(super) const ROLLOUT: &str = "\
Pulumi's Terraform bridge takes a resource with no schema version for current, and skips its \
migrations. A flag fixes that, provider by provider, and these commands stage it in \
feature-flags.toml. They have no effect on Terraform or OpenTofu states.

Examples:
  upstate rollout status stacks  # who has the flag, and how many resources wait for it
  upstate rollout enable aws
  upstate rollout disable '*'    # the kill switch";

pub(super) const BACKEND: &str = "\
Examples:
  upstate backend list infra -backend-config='envs/*.tfbackend'
  upstate backend check infra/app --detailed-exitcode";

pub(super) const PROVIDER: &str = "\
Examples:
  upstate provider list aws
  upstate provider record example/acme@1.2.0 --fetch --out recorded";

#[cfg(test)]
mod tests {
    use std::ffi::OsString;

    use clap::{CommandFactory, Parser};

    use crate::cli::args::{Cli, with_double_dashes};

    #[test]
    fn every_command_with_options_has_examples_that_parse() {
        let upstate = Cli::command();
        let is_plain = |name| ["schema", "completions", "man"].contains(&name);
        for command in
            upstate.get_subcommands().filter(|it| !is_plain(it.get_name())).chain([&upstate])
        {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples: Vec<_> = help.lines().filter(|it| it.starts_with("  upstate ")).collect();
            assert!(!examples.is_empty(), "{command} has no example");
            for example in examples {
                let words = shlex::split(example).unwrap().into_iter().map(OsString::from);
                if let Err(error) = Cli::try_parse_from(with_double_dashes(words)) {
                    panic!("{example}: {error}");
                }
            }
        }
    }
}
