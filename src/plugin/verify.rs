//! Cross-tests upgraders against a running provider.
//!
//! A step is right when the provider cannot tell its result from its own:
//! `provider(steps(x), at target) == provider(x, at stored)`. That alone would miss an attribute
//! that the steps leave over, since the provider drops it on both sides, so those are looked for too.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::binary::Binary;
use super::package::Package;
use super::pairs::{self, Sampling, differences};
use super::value;
use crate::engine::provider::{Input, Provider, ProviderFailure};
use crate::engine::target::Release;
use crate::engine::{Attributes, Registry, Request, Stored};
use crate::upgraders::Leftovers;

/// A provider binary that answers questions. It is not configured, and ends when this is dropped.
///
/// # Example
/// ```no_run
/// use upstate::{Registry, cross_test::RealProvider};
///
/// let provider = RealProvider::start("random", "plugins/terraform-provider-random_v3.9.0")?;
/// for proof in provider.verify(Registry::built_in(), 1, 40)? {
///     assert!(proof.mismatches.is_empty(), "{proof:?}");
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct RealProvider {
    name: String,
    /// `None` if the program's path does not tell.
    release: Option<Release>,
    binary: Arc<Binary>,
}

/// A provider binary that cannot be started, or has stopped answering.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ProviderError(String);

/// What the provider made of one input and of the steps' result for it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Comparison {
    /// It cannot tell the difference.
    Agrees,
    /// It refuses the input or crashes on it, which proves nothing.
    Unanswered,
    /// How the steps fall short.
    Differs(String),
}

/// The evidence for the steps from one stored version of one type.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Proof {
    /// The Terraform type.
    pub resource_type: String,
    /// The stored version.
    pub from: u64,
    /// The provider's own.
    pub to: u64,
    /// How many inputs the provider and the steps agree on. With none, nothing is proven.
    pub agreed: usize,
    /// Each input on which they do not, with the difference.
    pub mismatches: Vec<(Value, String)>,
}

impl ProviderError {
    fn of(error: impl fmt::Display) -> Self {
        Self(error.to_string())
    }
}

impl RealProvider {
    /// Starts `program`, the provider whose steps a registry has under `name`.
    ///
    /// # Errors
    /// If it is no provider of plugin protocol 5 or 6.
    pub fn start(name: &str, program: impl AsRef<Path>) -> Result<Self, ProviderError> {
        let program = std::path::absolute(program).map_err(ProviderError::of)?;
        let release = Package::at(&program).map(|package| Release::Exact(package.release));
        let binary = Binary::open(program, Binary::TIMEOUT, None).map_err(ProviderError::of)?;
        Ok(Self::of(name, release, Arc::new(binary)))
    }

    pub(crate) fn of(name: &str, release: Option<Release>, binary: Arc<Binary>) -> Self {
        Self { name: name.to_owned(), release, binary }
    }

    /// Compares every route that the registry has to this release's versions, on `cases` made-up
    /// states each. The same `seed` gives the same states.
    ///
    /// A state has the attributes that upstate's catalogue knows at the stored version, or else
    /// those of the provider's schema. Give [`compare`](Self::compare) any that it has lost.
    ///
    /// # Errors
    /// Here and below: if the provider stops working.
    pub fn verify(
        &self,
        registry: &Registry,
        seed: u64,
        cases: usize,
    ) -> Result<Vec<Proof>, ProviderError> {
        let (sampling, mut proofs) = (Sampling { seed, cases }, Vec::new());
        for (resource_type, from, to) in self.binary.upgrades() {
            if registry.missing_step(&self.name, resource_type, from, to).is_some() {
                continue;
            }
            let (mut agreed, mut mismatches) = (0, Vec::new());
            let states = pairs::states(&self.name, &self.binary, resource_type, from, sampling);
            for (_, input) in states.map_err(ProviderError::of)? {
                match self.compare(registry, resource_type, from, &input)? {
                    Comparison::Agrees => agreed += 1,
                    Comparison::Unanswered => {}
                    Comparison::Differs(how) => mismatches.push((input, how)),
                }
            }
            let resource_type = resource_type.to_owned();
            proofs.push(Proof { resource_type, from, to, agreed, mismatches });
        }
        Ok(proofs)
    }

    /// Compares the registry's steps with the provider's on the attributes `input`.
    ///
    /// # Errors
    /// If the provider stops working.
    pub fn compare(
        &self,
        registry: &Registry,
        resource_type: &str,
        from: u64,
        input: &Value,
    ) -> Result<Comparison, ProviderError> {
        let to = self.binary.version_of(resource_type).unwrap_or(from);
        let ask = |version, input| match self.binary.upgrade(
            resource_type,
            version,
            Input::Json(input),
        ) {
            Ok(answer) => Ok(Ok(answer.attributes)),
            Err(ProviderFailure::Broken(error)) => Err(ProviderError::of(error)),
            Err(failure) => Ok(Err(failure)),
        };
        if self.binary.must_not_run(resource_type, from) {
            return Ok(Comparison::Unanswered);
        }
        let Ok(wanted) = ask(from, input)? else { return Ok(Comparison::Unanswered) };

        let mut attributes = Attributes::from_json(input.clone());
        let request = Request::new(&self.name, resource_type, Stored::At(from), to);
        if let Err(error) = registry.upgrade(request, &mut attributes) {
            return Ok(Comparison::Differs(error.to_string()));
        }
        let release = self.release.as_ref();
        let leftovers = registry.drop_removed(&self.name, resource_type, release, &mut attributes);
        let result = match attributes.to_json() {
            Ok(result) => result,
            Err(error) => return Ok(Comparison::Differs(error.to_string())),
        };
        let actual = match ask(to, &result)? {
            Ok(actual) => actual,
            Err(failure) => {
                return Ok(Comparison::Differs(format!("given the result, it {failure}")));
            }
        };
        let schema = self.binary.schema(resource_type).map_err(ProviderError::of)?;
        let left_over = Vec::from_iter(value::removed_in(&result, &schema.root, ""));
        if leftovers == Leftovers::AreFaults && !left_over.is_empty() {
            let paths = left_over.join(", ");
            return Ok(Comparison::Differs(format!("the steps leave {paths}, which it lacks")));
        }
        let mut paths = differences(&actual, &wanted, "");
        if !paths.is_empty()
            && let Ok(again) = ask(from, input)?
        {
            // What the provider itself never answers twice alike, a salt, only has to be there.
            let volatile = differences(&again, &wanted, "");
            paths.retain(|path| !volatile.contains(path) || actual[path].is_null());
        }
        Ok(match &paths[..] {
            [] => Comparison::Agrees,
            _ => Comparison::Differs(format!("it answers otherwise at {}", paths.join(", "))),
        })
    }

    /// The provider's answer to `input`, as a line that [`Pair`](crate::cross_test::Pair) reads.
    ///
    /// # Errors
    /// If the provider stops working.
    pub fn record(
        &self,
        resource_type: &str,
        from: u64,
        input: &Value,
    ) -> Result<String, ProviderError> {
        let line = pairs::pair(&self.name, &self.binary, resource_type, from, input);
        Ok(line.map_err(ProviderError::of)?.to_string())
    }
}
