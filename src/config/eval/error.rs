//! Why an expression has no value. A message never quotes one.

use crate::config::syntax::FileLine;
use crate::error::Error;

/// What an expression around the error may do about it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EvalErrorKind {
    /// A wrong value, which `try` and `can` catch.
    Catchable,
    /// The tool may have a value here. Nothing catches this, but a branch not taken may hold it.
    Unknown,
    /// A reference that cannot be resolved, or a limit: an error wherever it stands.
    Fatal,
}

#[derive(Clone)]
pub(crate) struct EvalError {
    pub(in crate::config) kind: EvalErrorKind,
    error: Error,
    /// The innermost attribute.
    place: Option<FileLine>,
}

impl EvalError {
    pub(in crate::config) fn wrong(problem: impl Into<String>) -> Self {
        Self::wrong_but(problem, "correct it")
    }

    /// The same, where the remedy is not in the expression.
    pub(in crate::config) fn wrong_but(problem: impl Into<String>, remedy: &str) -> Self {
        Self::new(EvalErrorKind::Catchable, Error::config(problem).hint(remedy))
    }

    /// `what` completes "upstate cannot evaluate ...".
    pub(in crate::config) fn unknown(what: &str) -> Self {
        let problem = format!("upstate cannot evaluate {what}");
        Self::withheld(problem, "write the value out, or take it from a variable")
    }

    /// For a value that the tool has, and that upstate cannot or will not get.
    pub(in crate::config) fn withheld(problem: impl Into<String>, remedy: &str) -> Self {
        Self::new(EvalErrorKind::Unknown, Error::config(problem).hint(remedy))
    }

    pub(in crate::config) fn fatal(problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Error::config(problem).hint(remedy).into()
    }

    pub(in crate::config) fn too_large() -> Self {
        Self::fatal("evaluating this is past upstate's limit of size or depth", "simplify it")
    }

    fn new(kind: EvalErrorKind, error: Error) -> Self {
        Self { kind, error, place: None }
    }

    /// Says where it is, unless a narrower place is known.
    pub(in crate::config) fn at(mut self, place: &FileLine) -> Self {
        self.place.get_or_insert_with(|| place.clone());
        self
    }

    /// Says what it concerns, unless its place does.
    pub(crate) fn about(mut self, subject: &str) -> Self {
        if self.place.is_none() {
            self.error = self.error.at(subject);
        }
        self
    }

    /// Keeps `try` and `can` from catching it.
    pub(in crate::config) fn uncatchable(mut self) -> Self {
        if self.kind == EvalErrorKind::Catchable {
            self.kind = EvalErrorKind::Fatal;
        }
        self
    }
}

/// What goes wrong outside an expression, as in reading a file, is fatal to it.
impl From<Error> for EvalError {
    fn from(error: Error) -> Self {
        Self::new(EvalErrorKind::Fatal, error)
    }
}

impl From<EvalError> for Error {
    fn from(EvalError { error, place, .. }: EvalError) -> Self {
        match place {
            Some(place) => error.at(place),
            None => error,
        }
    }
}
