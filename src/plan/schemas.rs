//! The release that `check` judges a provider by, and where its full schema comes from.

use std::sync::Arc;

use semver::Version;

use super::context::Context;
use super::release::release_for;
use crate::engine::release_schema::ReleaseSchema;
use crate::engine::target::Release;
use crate::error::{Error, Result};
use crate::state::terraform::address::Source;
use crate::upgraders::{Recorded, shipped_schema};

/// What a provider's part of a configuration is compared with.
#[derive(Clone)]
pub(crate) enum Reference {
    /// `--provider` names only others.
    NotJudged,
    /// Neither an option nor the lock file names a release.
    NoRelease,
    /// With the reason, if a binary or a fetch failed.
    NoSchema(Version, Option<Error>),
    Schema(Version, Arc<ReleaseSchema>),
}

impl Reference {
    /// The release that is meant, whether or not its schema is at hand.
    pub(crate) fn release(&self) -> Option<&Version> {
        match self {
            Self::NoSchema(release, _) | Self::Schema(release, _) => Some(release),
            Self::NotJudged | Self::NoRelease => None,
        }
    }

    /// Whether a module would be judged the same by both.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::NotJudged, Self::NotJudged) | (Self::NoRelease, Self::NoRelease) => true,
            (Self::NoSchema(one, error), Self::NoSchema(other, its)) => {
                one == other
                    && error.as_ref().map(Error::to_string) == its.as_ref().map(Error::to_string)
            }
            (Self::Schema(one, schema), Self::Schema(other, its)) => {
                one == other && Arc::ptr_eq(schema, its)
            }
            _ => false,
        }
    }
}

/// Goes by the release's binary, else by the cache, else by what is shipped. Only then is it fetched.
pub(crate) fn reference_for(source: &Source, context: Context<'_>) -> Reference {
    if !context.judges(&source.name) {
        return Reference::NotJudged;
    }
    let Some(Release::Exact(release)) = release_for(&source.identity(), context) else {
        return Reference::NoRelease;
    };
    match find(source, &release, context) {
        Ok(Some(schema)) => Reference::Schema(release, schema),
        Ok(None) => Reference::NoSchema(release, None),
        Err(error) => Reference::NoSchema(release, Some(error)),
    }
}

fn find(
    source: &Source,
    release: &Version,
    context: Context<'_>,
) -> Result<Option<Arc<ReleaseSchema>>> {
    let at_hand = schema_at_hand(&source.identity(), release, context)?;
    match &context.options.binaries {
        Some(binaries)
            if at_hand.is_none() && binaries.fetch(source, release, context.workdir)? =>
        {
            binaries.schema(&source.identity(), release, context.workdir)
        }
        _ => Ok(at_hand),
    }
}

/// Fetches nothing.
pub(super) fn schema_at_hand(
    source: &Source,
    release: &Version,
    context: Context<'_>,
) -> Result<Option<Arc<ReleaseSchema>>> {
    if let Some(binaries) = &context.options.binaries
        && let Some(schema) = binaries.schema(source, release, context.workdir)?
    {
        return Ok(Some(schema));
    }
    let recorded = Recorded::named(&source.name).filter(|it| source.is(it.namespace, it.name));
    Ok(recorded.and_then(|recorded| shipped_schema(recorded, release)))
}
