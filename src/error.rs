//! The error that crosses modules: a kind, a source and hints.
//!
//! Code decides by the [`ErrorKind`], and never by the words. The words are put together once, by
//! `Display`, as `PLACE: MESSAGE: SOURCE; HINT; HINT`. No part may hold a secret.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, as far as a caller can act on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ErrorKind {
    /// The command line or the environment is wrong.
    Usage,
    /// A configuration, a fleet file or a store's settings are wrong.
    Config,
    /// The operating system refused or failed.
    Io,
    /// A provider binary could not be run, or gave no usable answer.
    Provider,
    /// A provider binary may well work, but not in a way that upstate can call.
    UncallableProvider,
    /// `tofu` or `terraform` could not download a provider or a module.
    Fetch,
    /// A state is unusable.
    State,
    /// What was read is no state at all.
    NotAState,
    /// A store refused or failed, and would again.
    Store,
    /// A store turned a request down, or it was never sent, so it had no effect.
    Declined,
    /// A store failed, and the same request may succeed later.
    Transient,
    /// The credentials are good, but their policy allows no listing.
    ListingDenied,
    /// There is no state under that name.
    Absent,
    /// Someone else holds the state's lock.
    Locked,
    /// A lock that upstate took, or asked for, may still be there.
    LockLeft,
    /// Something else wrote the state first, and that was kept.
    Changed,
    /// A write failed, and yet the state may no longer have its old bytes.
    Unconfirmed,
    /// upstate will not do it, since that could lose something.
    Refused,
    /// A signal asked upstate to stop.
    Interrupted,
    /// upstate itself is at fault.
    Bug,
}

#[derive(Debug, Clone)]
pub(crate) struct Error(Box<Parts>);

#[derive(Debug, Clone)]
struct Parts {
    kind: ErrorKind,
    /// From the narrowest, such as a line, to the widest, such as its file.
    places: Vec<String>,
    message: Option<String>,
    /// Shared, since one failure can be the answer for many states.
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
    hints: Vec<String>,
}

impl Error {
    /// `message` says what is wrong. What to do about it is a [`hint`](Self::hint).
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = Some(message.into());
        Self(Box::new(Parts { kind, places: Vec::new(), message, source: None, hints: Vec::new() }))
    }

    /// An error that has nothing to add to the words of its source.
    pub(crate) fn of(
        kind: ErrorKind,
        source: impl std::error::Error + Send + Sync + 'static,
    ) -> Self {
        let mut error = Self::new(kind, "").caused_by(source);
        error.0.message = None;
        error
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn config(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    #[must_use]
    pub(crate) fn caused_by(
        mut self,
        source: impl std::error::Error + Send + Sync + 'static,
    ) -> Self {
        self.0.source = Some(Arc::new(source));
        self
    }

    /// Adds something that the user can do about it.
    #[must_use]
    pub(crate) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hints.push(hint.into());
        self
    }

    /// Says where it is: in a file, on a line, in an option. A later place holds the earlier ones.
    #[must_use]
    pub(crate) fn at(mut self, place: impl fmt::Display) -> Self {
        self.0.places.push(place.to_string());
        self
    }

    /// For a caller that knows more about the failure than the code that worded it.
    #[must_use]
    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// For the failure of a step that follows one which did take effect.
    #[must_use]
    pub(crate) fn after_an_effect(self) -> Self {
        match self.kind() {
            ErrorKind::Declined | ErrorKind::ListingDenied => self.with_kind(ErrorKind::Store),
            _ => self,
        }
    }

    /// For a failure that came before anything was sent to the store.
    #[must_use]
    pub(crate) fn before_any_effect(self) -> Self {
        if self.is_transient() { self } else { self.with_kind(ErrorKind::Declined) }
    }

    pub(crate) fn is_transient(&self) -> bool {
        self.kind() == ErrorKind::Transient
    }

    pub(crate) fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Parts { places, message, source, hints, .. } = &*self.0;
        let source = source.as_ref().map(ToString::to_string);
        let facts: Vec<&str> =
            places.iter().rev().chain(message).chain(&source).map(String::as_str).collect();
        f.write_str(&facts.join(": "))?;
        hints.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

// A source is only ever read, so no panic can leave it half changed. Public types that hold an
// error, such as `RealProvider`, have these traits only if it does.
impl UnwindSafe for Error {}
impl RefUnwindSafe for Error {}

#[cfg(test)]
mod tests {
    use std::error::Error as _;
    use std::io;

    use super::*;

    #[test]
    fn the_words_go_from_the_widest_place_to_the_last_hint() {
        let error = Error::config("cannot read it")
            .caused_by(io::Error::other("it is a pipe"))
            .hint("name a file")
            .at("line 3")
            .at("fleet.toml")
            .hint("run again");

        assert_eq!(
            error.to_string(),
            "fleet.toml: line 3: cannot read it: it is a pipe; name a file; run again"
        );
        assert_eq!(error.kind(), ErrorKind::Config);
        assert!(error.source().unwrap().is::<io::Error>());
    }

    #[test]
    fn a_source_can_speak_for_itself() {
        let error = Error::of(ErrorKind::Io, io::Error::other("it is a pipe")).at("a.tf");

        assert_eq!(error.to_string(), "a.tf: it is a pipe");
    }
}
