//! How the program ends. An error always ends it as a failure.

#[derive(Clone, Copy)]
pub(super) enum Exit {
    Success = 0,
    Failure = 1,
    /// Only for `check`, and under `--detailed-exitcode`.
    Due = 2,
}
