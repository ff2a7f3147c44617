//! Which release of a provider is meant: by the options, a fleet file or the directory.

use semver::Version;

use super::context::Context;
use super::workdir::Workdir;
use crate::engine::catalogue::Catalogue;
use crate::engine::target::Release;
use crate::state::terraform::address::Source;

/// `latest` is the newest in the catalogue, or with none the newest of the binaries at hand.
pub(super) fn release_for(source: &Source, context: Context<'_>) -> Option<Release> {
    let options = context.options;
    match given_release(&source.name, options.catalogue_of_source(source), context) {
        Some(Release::Latest) => {
            let newest = options.binaries.as_ref().and_then(|it| it.newest(source));
            Some(newest.map_or(Release::Latest, Release::Exact))
        }
        Some(given) => Some(given),
        None => pinned_release(source, context.workdir.pins(), context.workdir).map(Release::Exact),
    }
}

/// The release that is asked for, with `latest` as the newest in the catalogue.
pub(super) fn given_release(
    name: &str,
    catalogue: Option<&Catalogue>,
    context: Context<'_>,
) -> Option<Release> {
    let given = context.release_of(name)?;
    match (given, catalogue.and_then(|catalogue| catalogue.releases.last())) {
        (Release::Latest, Some(newest)) => Some(Release::Exact(newest.clone())),
        _ => Some(given.clone()),
    }
}

/// Of a provider that is pinned under both hosts, only the lower release is safe.
pub(super) fn pinned_release(
    source: &Source,
    pins: &[(Source, Version)],
    workdir: &dyn Workdir,
) -> Option<Version> {
    let own = pins.iter().filter(|(pin, _)| pin.identity() == *source);
    own.map(|(_, version)| version.clone()).min().or_else(|| workdir.required_release(source))
}
