//! Which provider each name in a module stands for, and the release that it is judged by.

use std::collections::HashMap;
use std::rc::Rc;

use super::finding::{Finding, FindingKind, Severity};
use super::subject::Release;
use crate::config::FileLine;
use crate::config::terraform::{Module, allows, parse_source};
use crate::error::Result;
use crate::plan::Reference;
use crate::state::terraform::address::Source;

pub(super) type LookUp<'l> = &'l mut dyn FnMut(&Source) -> Reference;

pub(super) struct Providers<'l> {
    look_up: LookUp<'l>,
    declared: HashMap<String, Source>,
    /// By name. `None` for one that is not judged, or cannot be, which is reported once.
    releases: HashMap<String, Option<Rc<Release>>>,
    pub(super) findings: Vec<Finding>,
}

impl<'l> Providers<'l> {
    /// Also checks the constraints in `required_providers`.
    pub(super) fn of(module: &Module, look_up: LookUp<'l>) -> Result<Self> {
        let requirements = module.requirements()?;
        let declared =
            requirements.iter().filter_map(|it| Some((it.name.to_owned(), it.source.clone()?)));
        let (releases, findings) = Default::default();
        let mut providers = Self { look_up, declared: declared.collect(), releases, findings };
        for requirement in &requirements {
            if let Some((constraint, place)) = &requirement.constraint {
                providers.check_constraint(requirement.name, constraint, place);
            }
        }
        Ok(providers)
    }

    /// `None` for Terraform's own provider, which has no releases.
    fn source(&self, name: &str) -> Option<Source> {
        let implied = || parse_source(name).ok().filter(|_| name != "terraform");
        let source = self.declared.get(name).cloned().or_else(implied);
        source.filter(|source| *source != Source::built_in())
    }

    pub(super) fn check_constraint(&mut self, name: &str, constraint: &str, place: &FileLine) {
        let Some(source) = self.source(name) else { return };
        let reference = (self.look_up)(&source);
        let Some(release) = reference.release() else { return };
        let finding = match allows(constraint, release) {
            Some(true) => return,
            Some(false) => {
                let message =
                    format!("the constraint \"{constraint}\" excludes {} {release}", source.name);
                let (major, minor) = (release.major, release.minor);
                let allowing = if release.pre.is_empty() {
                    format!("~> {major}.{minor}")
                } else {
                    release.to_string()
                };
                Finding::new(FindingKind::ConstraintExcludes, Severity::Error, message)
                    .with_remedy(format!("allow it, as with \"{allowing}\""))
            }
            None => Finding::unchecked("this is no version constraint").with_remedy("correct it"),
        };
        self.findings.push(finding.at(place));
    }

    /// The release for the block at `place`, whose provider has this name.
    pub(super) fn release(&mut self, name: &str, place: &FileLine) -> Option<Rc<Release>> {
        if let Some(known) = self.releases.get(name) {
            return known.clone();
        }
        let release = self.find(name).unwrap_or_else(|finding| {
            self.findings.push(finding.at(place));
            None
        });
        self.releases.insert(name.to_owned(), release.clone());
        release
    }

    fn find(&mut self, name: &str) -> Result<Option<Rc<Release>>, Box<Finding>> {
        let Some(source) = self.source(name) else { return Ok(None) };
        let label = source.identity();
        Err(Box::new(match (self.look_up)(&source) {
            Reference::NotJudged => return Ok(None),
            Reference::Schema(version, schema) => {
                return Ok(Some(Rc::new(Release { source, version, schema })));
            }
            Reference::NoRelease => no_release(&label.to_string(), &source.name),
            Reference::NoSchema(_, Some(error)) => Finding::unchecked(error),
            Reference::NoSchema(version, None) => {
                Finding::unchecked(format!("upstate has no schema of {label} {version}"))
                    .with_remedy("pass --fetch or --plugin-dir")
            }
        }))
    }
}

pub(super) fn no_release(label: &str, name: &str) -> Finding {
    Finding::unchecked(format!("neither an option nor a lock file names a release of {label}"))
        .with_remedy(format!("pass --provider {name}@VERSION"))
}
