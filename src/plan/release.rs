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

/// The releases whose binaries a plan may run, as far as that is known without its state.
#[cfg(feature = "cli")]
pub(crate) fn releases_to_run(context: Context<'_>) -> super::binaries::RunningReleases {
    let pinned = context.workdir.pins().iter().map(|(source, _)| source.identity());
    let given = context.releases.keys().filter_map(|name| super::sources::well_known_source(name));
    let release_to_run = |source: Source| {
        let binaries = context.options.binaries.as_deref()?;
        let Release::Exact(release) = release_for(&source, context)? else { return None };
        binaries.may_have(&source, &release, context.workdir).then_some((source.name, release))
    };
    pinned.chain(given).filter_map(release_to_run).collect()
}
