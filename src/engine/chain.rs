//! The steps of one resource type: declared, checked, and run.

use std::fmt;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::attributes::Attributes;
use super::error::{RegistryError, StepError, UpgradeError};
use super::shape::{Field, Fields, Property};

type Edit = Box<dyn Fn(&mut Attributes) -> Result<(), StepError> + Send + Sync>;

struct Step {
    from: u64,
    to: u64,
    work: Work,
}

enum Work {
    BuiltIn(Edit),
    /// A declared gap, and why only the provider has the step.
    ProviderOnly(&'static str),
}

#[derive(Debug)]
struct Removal {
    step: u64,
    path: String,
    field: Field,
}

/// Declares the history of one resource type.
#[derive(Default)]
pub struct ChainBuilder {
    steps: Vec<Step>,
    removals: Vec<Removal>,
}

impl ChainBuilder {
    /// Adds the step from version `from` to the next. It must do no I/O.
    pub fn step(
        &mut self,
        from: u64,
        edit: impl Fn(&mut Attributes) -> Result<(), StepError> + Send + Sync + 'static,
    ) -> &mut Self {
        self.jump(from, from.saturating_add(1), edit)
    }

    /// Adds a step that skips versions, for a provider whose numbering does.
    pub fn jump(
        &mut self,
        from: u64,
        to: u64,
        edit: impl Fn(&mut Attributes) -> Result<(), StepError> + Send + Sync + 'static,
    ) -> &mut Self {
        self.steps.push(Step { from, to, work: Work::BuiltIn(Box::new(edit)) });
        self
    }

    /// Declares that only the provider itself can get from version `from` to `to`.
    pub fn gap(&mut self, from: u64, to: u64) -> &mut Self {
        self.steps.push(Step {
            from,
            to,
            work: Work::ProviderOnly("the chain leaves it to the provider"),
        });
        self
    }

    /// Declares that only the provider itself has the step from version `from`, and why.
    ///
    /// Reports show `reason` as a clause, such as "it calls the cloud".
    pub fn provider_only(&mut self, from: u64, reason: &'static str) -> &mut Self {
        self.steps.push(Step {
            from,
            to: from.saturating_add(1),
            work: Work::ProviderOnly(reason),
        });
        self
    }

    /// Describes an attribute that the step from version `step` reads and then removes or reshapes.
    ///
    /// The provider's current schema no longer says what Pulumi called it, or whether an object
    /// in it is a map or a block. `path` is attribute names joined by dots, without indexes.
    pub fn removes(&mut self, step: u64, path: &str, property: Property) -> &mut Self {
        self.removals.push(Removal { step, path: path.to_owned(), field: property.0 });
        self
    }

    /// Adds a step of the SDK's older kind, which providers run on flat attributes only.
    pub(crate) fn flat_step(
        &mut self,
        from: u64,
        edit: fn(&mut Attributes) -> Result<(), StepError>,
    ) -> &mut Self {
        self.step(from, move |state| if state.was_flat { edit(state) } else { Ok(()) })
    }

    pub(super) fn build(mut self, resource_type: &str) -> Result<Chain, RegistryError> {
        self.steps.sort_by_key(|step| step.from);
        let mut reached = 0;
        for &Step { from, to, .. } in &self.steps {
            let resource_type = resource_type.to_owned();
            if to <= from {
                return Err(RegistryError::Backwards { resource_type, from });
            } else if from < reached {
                return Err(RegistryError::DuplicateStep { resource_type, version: from });
            } else if from > reached {
                return Err(RegistryError::Gap { resource_type, from: reached, to: from });
            }
            reached = to;
        }
        // The order in which `Chain::restore_removed` goes back in time, blocks before members.
        self.removals.sort_by_key(|removal| (std::cmp::Reverse(removal.step), removal.path.len()));
        Ok(Chain(self))
    }
}

impl fmt::Debug for ChainBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.steps.iter().map(|step| step.from..step.to)).finish()
    }
}

/// Steps that are known to lead from version 0 upwards, with no overlap and no undeclared gap.
#[derive(Debug)]
pub(crate) struct Chain(ChainBuilder);

impl Chain {
    pub(crate) fn latest(&self) -> u64 {
        self.0.steps.last().map_or(0, |step| step.to)
    }

    /// Each step's versions and, if it is left to the provider, why.
    pub(crate) fn steps(&self) -> impl Iterator<Item = (Range<u64>, Option<&'static str>)> {
        self.0.steps.iter().map(|step| match step.work {
            Work::BuiltIn(_) => (step.from..step.to, None),
            Work::ProviderOnly(why) => (step.from..step.to, Some(why)),
        })
    }

    /// The edits that lead from `from` to `to`, or the version at which there is none.
    pub(crate) fn route(&self, from: u64, to: u64) -> Result<Vec<(u64, &Edit)>, u64> {
        let mut steps = self.0.steps.iter().skip_while(|step| step.from < from);
        let (mut route, mut reached) = (Vec::new(), from);
        while reached < to {
            let step = steps.next().filter(|s| s.from == reached && s.to <= to).ok_or(reached)?;
            let Work::BuiltIn(edit) = &step.work else { return Err(reached) };
            route.push((reached, edit));
            reached = step.to;
        }
        Ok(route)
    }

    /// Runs the steps. If one fails, `attributes` are left half done.
    pub(super) fn run(
        &self,
        resource_type: &str,
        from: u64,
        to: u64,
        attributes: &mut Attributes,
    ) -> Result<(), UpgradeError> {
        let resource_type = || resource_type.to_owned();
        let route = self
            .route(from, to)
            .map_err(|from| UpgradeError::NoStep { resource_type: resource_type(), from })?;
        for (from, edit) in route {
            let _span = tracing::info_span!("step", from).entered();
            attributes.begin_step();
            catch_unwind(AssertUnwindSafe(|| edit(attributes)))
                .unwrap_or(Err(StepError::Panicked))
                .map_err(|cause| UpgradeError::Step {
                    resource_type: resource_type(),
                    from,
                    cause,
                })?;
            tracing::debug!("step done");
        }
        attributes.begin_step();
        Ok(())
    }

    /// The attributes that the steps from `from` up to `to` read and remove.
    pub(crate) fn removed(&self, from: u64, to: u64) -> impl Iterator<Item = (&str, &Field)> {
        let due = self.0.removals.iter().filter(move |removal| (from..to).contains(&removal.step));
        due.map(|removal| (removal.path.as_str(), &removal.field))
    }

    /// Turns the fields of version `to` into those of version `from`, as far as they are declared.
    pub(crate) fn restore_removed(&self, from: u64, to: u64, fields: &mut Fields) {
        for (path, field) in self.removed(from, to) {
            let mut names = path.split('.');
            let name = names.next_back().unwrap_or(path);
            let holder = names
                .try_fold(&mut *fields, |block, name| block.get_mut(name)?.layout.fields_mut());
            if let Some(holder) = holder {
                // A newer attribute may have taken over the Pulumi name.
                holder.retain(|_, other| other.name != field.name);
                holder.insert(name.to_owned(), field.clone());
            }
        }
    }
}
