//! Turns what a provider says into typed data. No other file looks at a provider's words.
//!
//! The plugin protocol has no error codes: a diagnostic is a severity and some prose, and a panic
//! is only what Go prints as it dies. The words are therefore the only signal, and they are read
//! here, once, as they arrive and before any value in them is masked.

use super::wire::Diagnostic;
use crate::engine::provider::Refusal;

/// How the Plugin Framework says that it has no step from a version.
const LACKS_STEP: [&str; 2] = ["without an UpgradeState", "was expecting an implementation"];

/// The Plugin Framework's summary for a state that it cannot upgrade. The SDK has no such words.
const BY_FRAMEWORK: &str = "Unable to Upgrade Resource State";

/// How a provider's process ended.
pub(super) enum Termination {
    /// With an account of the panic that holds no value.
    Panicked(String),
    Exited,
}

/// The first error among a reply's diagnostics. Its message may quote values.
pub(super) fn refusal(diagnostics: &[Diagnostic]) -> Option<Refusal> {
    let message = diagnostics.iter().find(|it| !it.is_warning())?.text();
    Some(Refusal {
        lacks_step: LACKS_STEP.iter().any(|words| message.contains(words)),
        by_framework: message.contains(BY_FRAMEWORK),
        message,
    })
}

/// Reads the lines of a provider's standard error to their end.
pub(super) fn termination(stderr: impl Iterator<Item = String>) -> Termination {
    match account_of_panic(stderr) {
        Some(account) => Termination::Panicked(account),
        None => Termination::Exited,
    }
}

/// What a Go program's standard error says of its panic. All else there may hold values.
fn account_of_panic(mut stderr: impl Iterator<Item = String>) -> Option<String> {
    let panic = stderr.find_map(|line| {
        line.strip_prefix("panic: ").or(line.strip_prefix("fatal error: ")).map(str::to_owned)
    })?;
    // Only the runtime's own messages are sure to name types and not values.
    let is_the_runtimes = panic.starts_with("interface conversion: ")
        || panic.starts_with("runtime error: ") && !panic.contains('"');
    let mut account = if is_the_runtimes { panic } else { "a panic".to_owned() };
    let is_name =
        |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || "._(*)".contains(c));
    let own_function = stderr.by_ref().find_map(|line| {
        let call = line.split_once("/terraform-provider-")?.1.strip_suffix(')')?;
        Some(call.rsplit_once('(')?.0.rsplit('/').next().filter(is_name)?.to_owned())
    });
    account.extend(own_function.map(|name| format!(" in {name}")));
    stderr.for_each(drop);
    Some(account)
}
