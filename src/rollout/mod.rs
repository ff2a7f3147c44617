//! Whether the flag `zero_default_schema_version` is on for a provider, and why.
//!
//! Nothing here reads a file or the clock.

#[cfg(feature = "cli")]
pub(crate) mod edit;
pub(crate) mod file;
mod names;
#[cfg(feature = "cli")]
pub(crate) mod schedule;

use std::fmt;

use semver::{Version, VersionReq};

pub use file::FlagError;
use file::{Flag, Override};
pub(crate) use names::{EVERY_PROVIDER, terraform_name};

/// The flag file that is compiled in.
pub(crate) const DEFAULT_FILE: &str = include_str!("../../feature-flags.toml");

/// The staged rollout of the rule that a missing schema version means 0.
///
/// # Example
/// ```
/// use upstate::Rollout;
///
/// let rollout = Rollout::default();
/// assert!(rollout.decide("gcp", None).on);
/// assert!(!rollout.disable("google").decide("gcp", None).on);
/// ```
#[derive(Debug, Clone)]
pub struct Rollout {
    pub(crate) flag: Flag,
    pub(crate) switches: Vec<Switch>,
}

#[derive(Debug, Clone)]
pub(crate) struct Switch {
    pub(crate) provider: String,
    on: bool,
    from_environment: bool,
}

/// Whether the flag is on for one provider.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decision {
    /// The flag's value.
    pub on: bool,
    /// What decided it.
    pub reason: Reason,
}

/// What decided a flag.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// [`Rollout::enable`] or [`Rollout::disable`].
    Switch,
    /// `UPSTATE_ENABLE` or `UPSTATE_DISABLE`.
    Environment,
    /// An override of `on` or `off`.
    Override,
    /// An override with this requirement on the provider's Pulumi release.
    Requirement(VersionReq),
    /// The stage that the provider is in, if it is in any.
    Stage(Option<usize>),
    /// The override `"*" = "off"`. Only a switch and the environment are stronger.
    KillSwitch,
}

impl Default for Rollout {
    /// The rollout as shipped.
    fn default() -> Self {
        Self::parse(DEFAULT_FILE).expect("every test run parses the default flag file")
    }
}

impl Rollout {
    /// Reads the contents of a `feature-flags.toml`.
    ///
    /// # Errors
    /// With the line, for bad syntax, an unknown key or an impossible value.
    pub fn parse(file: impl AsRef<[u8]>) -> Result<Self, FlagError> {
        Ok(Self { flag: file::parse(file.as_ref())?, switches: Vec::new() })
    }

    /// Turns the flag on for a provider, whatever the environment and the file say.
    #[must_use]
    pub fn enable(self, provider: &str) -> Self {
        self.switch(provider, true, false)
    }

    /// Turns the flag off for a provider, even if it is also enabled.
    #[must_use]
    pub fn disable(self, provider: &str) -> Self {
        self.switch(provider, false, false)
    }

    /// Applies `UPSTATE_ENABLE` and `UPSTATE_DISABLE`, as `variable` gives them.
    ///
    /// For the process's own, pass `|name| std::env::var(name).ok()`.
    #[must_use]
    pub fn with_environment(mut self, variable: impl Fn(&str) -> Option<String>) -> Self {
        for (name, on) in [("UPSTATE_ENABLE", true), ("UPSTATE_DISABLE", false)] {
            for provider in variable(name).unwrap_or_default().split(',') {
                self = self.switch(provider, on, true);
            }
        }
        self
    }

    /// Evaluates the flag. `release` is the provider's Pulumi release, if that is known.
    pub fn decide(&self, provider: &str, release: Option<&Version>) -> Decision {
        let provider = terraform_name(provider);
        let named = |s: &&Switch| s.provider == provider || s.provider == EVERY_PROVIDER;
        // `false` sorts first: a switch beats the environment, and off beats on.
        let switch = self.switches.iter().filter(named).min_by_key(|s| (s.from_environment, s.on));
        let (on, reason) = match (switch, self.flag.override_of(&provider), release) {
            (Some(switch), ..) if switch.from_environment => (switch.on, Reason::Environment),
            (Some(switch), ..) => (switch.on, Reason::Switch),
            _ if self.flag.is_killed => (false, Reason::KillSwitch),
            (_, Some(Override::Fixed(on)), _) => (*on, Reason::Override),
            (_, Some(Override::Releases(wanted)), Some(release)) => {
                // A development build counts as the release that it leads to.
                let stable = Version::new(release.major, release.minor, release.patch);
                let on = wanted.matches(release) || wanted.matches(&stable);
                (on, Reason::Requirement(wanted.clone()))
            }
            _ => {
                let stage = self.flag.stage_of(&provider);
                (stage.is_some_and(|stage| stage <= self.flag.stage), Reason::Stage(stage))
            }
        };
        Decision { on, reason }
    }

    fn switch(mut self, provider: &str, on: bool, from_environment: bool) -> Self {
        let provider = terraform_name(provider);
        if !provider.is_empty() {
            self.switches.push(Switch { provider, on, from_environment });
        }
        self
    }
}

/// The reason, in words.
impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.reason, self.on) {
            (Reason::Switch, true) => f.write_str("set by --enable"),
            (Reason::Switch, false) => f.write_str("set by --disable"),
            (Reason::Environment, true) => f.write_str("set by UPSTATE_ENABLE"),
            (Reason::Environment, false) => f.write_str("set by UPSTATE_DISABLE"),
            (Reason::KillSwitch, _) => f.write_str("the kill switch is set"),
            (Reason::Override, _) => f.write_str("set by an override"),
            (Reason::Requirement(wanted), true) => write!(f, "its release meets {wanted}"),
            (Reason::Requirement(wanted), false) => write!(f, "its release does not meet {wanted}"),
            (Reason::Stage(Some(stage)), true) => write!(f, "stage {stage} is in force"),
            (Reason::Stage(Some(stage)), false) => write!(f, "stage {stage} has not begun"),
            (Reason::Stage(None), _) => f.write_str("it is in no stage"),
        }
    }
}
