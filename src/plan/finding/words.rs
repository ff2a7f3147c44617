//! The two parts of a note's message.

use super::NamedRelease;

/// What is the matter, and what to do about it.
pub(super) struct Words {
    pub(super) cause: String,
    pub(super) remedy: Option<String>,
}

pub(super) fn cause(cause: impl ToString) -> Words {
    Words { cause: cause.to_string(), remedy: None }
}

impl Words {
    pub(super) fn remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    pub(super) fn ask_for_source(self, name: &str) -> Self {
        self.remedy(format!("pass --provider-source {name}=NAMESPACE/{name}"))
    }

    pub(super) fn ask_for_binary(self, target: &NamedRelease<'_>) -> Self {
        if target.lacks_only_binary { self.remedy("pass --plugin-dir or --fetch") } else { self }
    }

    /// For what only the release's binary would tell, which needs a release first.
    pub(super) fn ask_for_release(self, target: &NamedRelease<'_>) -> Self {
        match target.release {
            Some(_) => self.ask_for_binary(target),
            None => self.remedy(format!("pass --provider {}@VERSION", target.provider)),
        }
    }
}
