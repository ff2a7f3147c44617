//! The steps of one resource type: declared, checked, and run.

use std::fmt;
use std::ops::Range;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::attributes::Attributes;
use super::error::{RegistryError, StepError, UpgradeError};
use super::shape::{Field, Fields, Property};
use super::{outline, typed};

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
    /// The attributes that typed steps give, each with the version that it is given at.
    products: Vec<(u64, String)>,
    /// A typed step that could not be added.
    not_a_struct: Option<u64>,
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

    /// Adds the step from version `from` to the next as a function between two structs.
    ///
    /// What only `Old` names is removed, and needs no [`removes`](Self::removes). What neither
    /// names stays as it is, inside blocks too. `docs/library.md` has the rules.
    ///
    /// # Example
    /// ```
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct V0 {
    ///     #[schemars(extend("secret" = false))]
    ///     size: Option<String>,
    /// }
    ///
    /// #[derive(serde::Serialize, schemars::JsonSchema)]
    /// struct V1 {
    ///     instance_type: Option<String>,
    /// }
    ///
    /// let mut builder = upstate::Registry::builder();
    /// builder
    ///     .provider("example")
    ///     .resource("example_server")
    ///     .typed_step(0, |old: V0| Ok(V1 { instance_type: old.size }));
    /// builder.build()?;
    /// # Ok::<(), upstate::RegistryError>(())
    /// ```
    pub fn typed_step<Old, New>(
        &mut self,
        from: u64,
        convert: impl Fn(Old) -> Result<New, StepError> + Send + Sync + 'static,
    ) -> &mut Self
    where
        Old: DeserializeOwned + JsonSchema,
        New: Serialize + JsonSchema,
    {
        let old = outline::fields_of::<Old>(SchemaSettings::default().for_deserialize());
        let new = outline::fields_of::<New>(SchemaSettings::default().for_serialize());
        let Some((old, new)) = old.zip(new) else {
            self.not_a_struct = Some(from);
            return self;
        };
        for (path, field) in outline::removed(&old, &new, "") {
            self.removals.push(Removal { step: from, path, field });
        }
        for path in outline::paths(&new, "") {
            self.products.push((from.saturating_add(1), path));
        }
        self.step(from, move |state| typed::run(state, (&old, &new), &convert))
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

    /// Adds a step of the SDK's older kind (`MigrateState`). As in a provider, it runs only on an
    /// instance that was stored with flat attributes, and otherwise just raises the version.
    pub fn flat_step(
        &mut self,
        from: u64,
        edit: impl Fn(&mut Attributes) -> Result<(), StepError> + Send + Sync + 'static,
    ) -> &mut Self {
        self.step(from, move |state| if state.was_flat { edit(state) } else { Ok(()) })
    }

    pub(super) fn build(mut self, resource_type: &str) -> Result<Chain, RegistryError> {
        if let Some(from) = self.not_a_struct {
            return Err(RegistryError::NotAStruct {
                resource_type: resource_type.to_owned(),
                from,
            });
        }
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
            attributes.run_step(edit).map_err(|cause| UpgradeError::Step {
                resource_type: resource_type(),
                from,
                cause,
            })?;
            tracing::debug!("step done");
        }
        Ok(())
    }

    /// The attributes that the steps from `from` up to `to` read and remove.
    pub(crate) fn removed(&self, from: u64, to: u64) -> impl Iterator<Item = (&str, &Field)> {
        let due = self.0.removals.iter().filter(move |removal| (from..to).contains(&removal.step));
        due.map(|removal| (removal.path.as_str(), &removal.field))
    }

    /// The attributes that the typed step to `version` gives, if there is one.
    pub(crate) fn products(&self, version: u64) -> impl Iterator<Item = &str> {
        self.0.products.iter().filter(move |(at, _)| *at == version).map(|(_, path)| path.as_str())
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
