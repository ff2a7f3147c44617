//! The result of `check` for one state or root module.

use schemars::JsonSchema;
use serde::Serialize;

use crate::check::{Finding, Verdict};

/// A state with its root module, or either alone.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Entry<'a> {
    /// The root module's folder. Null for a state that was given alone.
    pub(crate) directory: Option<String>,
    /// The state's path or URL. Null if there is none, or with --config-only.
    pub(crate) location: Option<&'a str>,
    pub(crate) verdict: Verdict,
    /// Those of the configuration, the called modules' included, and then those of the state.
    pub(crate) findings: Vec<&'a Finding>,
}

impl<'a> Entry<'a> {
    pub(super) fn new(
        directory: Option<String>,
        location: Option<&'a str>,
        findings: Vec<&'a Finding>,
    ) -> Self {
        let verdict = findings.iter().map(|it| it.verdict()).min().unwrap_or(Verdict::Ready);
        // A backend that cannot be followed is reported under its directory's name.
        let location = location.filter(|location| Some(*location) != directory.as_deref());
        Self { directory, location, verdict, findings }
    }
}
