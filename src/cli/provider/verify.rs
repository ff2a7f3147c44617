//! `provider verify`.

use serde::Serialize;
use serde_json::Value;

use super::sample::SampleArgs;
use crate::cli::exit::Exit;
use crate::cli::format::OutputFormat;
use crate::cli::json;
use crate::cli::shared::Shared;
use crate::cli::terminal::{Output, count, harmless};
use crate::engine::Registry;
use crate::engine::target::Release;
use crate::error::{Error, ErrorKind, Result};
use crate::plugin::Sampling;
use crate::plugin::verify::{Proof, RealProvider};

#[derive(Serialize)]
struct VerifyReport {
    report_version: u32,
    seed: u64,
    cases: usize,
    routes: Vec<Route>,
}

/// The built-in steps from one version of a type to a release's own.
#[derive(Serialize)]
struct Route {
    provider: String,
    release: String,
    #[serde(rename = "type")]
    resource_type: String,
    from: u64,
    to: u64,
    agreed: usize,
    mismatches: Vec<Mismatch>,
}

#[derive(Serialize)]
struct Mismatch {
    message: String,
    /// Made up, and so no secret.
    input: Value,
}

pub(super) fn run(sample: &SampleArgs, shared: &Shared) -> Result<Exit> {
    shared.format.require_text_or_json("provider verify")?;
    let report = compare(sample)?;
    if shared.format == OutputFormat::Json {
        json::print(&report)?;
    } else {
        let mut output = Output::stdout();
        write_text(&report, &mut output);
        output.finish()?;
    }
    Ok(if report.routes.iter().any(Route::differs) { Exit::Failure } else { Exit::Success })
}

impl Route {
    fn differs(&self) -> bool {
        !self.mismatches.is_empty()
    }
}

fn compare(sample: &SampleArgs) -> Result<VerifyReport> {
    let (Sampling { seed, cases }, registry) = (sample.sampling(), Registry::built_in());
    let mut routes = Vec::new();
    for (name, releases) in sample.packages()? {
        if registry.resource_types(&name).next().is_none() {
            continue;
        }
        for (release, package) in releases {
            // A host for each, so that only one provider runs at a time.
            let binary = sample.plugins.host()?.open(&package)?;
            let provider = RealProvider::of(&name, Some(Release::Exact(release.clone())), binary);
            let proofs = provider.verify(registry, seed, cases);
            for proof in proofs.map_err(|error| Error::of(ErrorKind::Provider, error))? {
                let Proof { resource_type, from, to, agreed, mismatches } = proof;
                let mismatches = mismatches.into_iter();
                let mismatches =
                    mismatches.map(|(input, message)| Mismatch { message, input }).collect();
                let (provider, release) = (name.clone(), release.to_string());
                routes.push(Route {
                    provider,
                    release,
                    resource_type,
                    from,
                    to,
                    agreed,
                    mismatches,
                });
            }
        }
    }
    if routes.iter().all(|route| route.agreed == 0 && !route.differs()) {
        let error = Error::usage("no built-in step could be compared");
        return Err(error.hint("`provider list` shows which exist"));
    }
    Ok(VerifyReport { report_version: 1, seed, cases, routes })
}

fn write_text(VerifyReport { seed, cases, routes, .. }: &VerifyReport, output: &mut Output) {
    let (mut proven, mut unproven, mut wrong) = (0, 0, 0);
    for Route { release, resource_type, from, to, agreed, mismatches, .. } in routes {
        let (tally, verdict) = match (mismatches.first(), agreed) {
            (Some(first), _) => (
                &mut wrong,
                format!("DIFFERS on {} of {cases}: {}", mismatches.len(), first.message),
            ),
            (None, 0) => (&mut unproven, "unproven: the provider answers no input".to_owned()),
            (None, _) => (&mut proven, format!("agrees on all {agreed} that the provider answers")),
        };
        *tally += 1;
        let line = format!("{resource_type} {from} -> {to} ({release}): {verdict}");
        output.write(&format!("{}\n", harmless(&line)));
    }
    let all = count(routes.len(), "route");
    output.write(&format!("\n{all}: {proven} agree, {unproven} unproven, {wrong} differ."));
    output.write(&format!(" To repeat this run: --seed {seed}\n"));
    if wrong > 0 {
        output.write("--format json shows the inputs.\n");
    }
}
