//! Whether a directory's backend or state store changed since `init`, decided as the tools do it:
//! by the recorded hash first, and then value by value.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::block::BackendBlock;
use super::changes::{self, BackendChange};
use super::record::InitRecord;
use super::schema::{self, AttributeValues};
use super::store_config::StoreConfig;
use super::{dropped, fingerprint};
use crate::config::Evaluator;
use crate::config::terraform::Module;
use crate::config::terragrunt::unit_file;
use crate::error::{Error, Result};
use crate::workdir::directory::Directory;
use crate::workdir::inputs::Inputs;

/// How the configuration compares with the record of `init`.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum BackendStatus {
    Unchanged,
    Changed,
    /// There is a block, and no record.
    Uninitialized,
}

pub(crate) struct BackendCheck {
    pub(crate) status: BackendStatus,
    pub(crate) changes: Vec<BackendChange>,
    /// The record's attributes that a newer Terraform has dropped.
    pub(crate) dropped_attributes: Vec<&'static str>,
    block: Option<BackendBlock>,
    /// Where the tools would look for the state: the record if it is current, else the block.
    pub(in crate::workdir) store: StoreConfig,
}

impl Directory {
    /// The type and the settings in the record of `init`, if it can be read and has any.
    pub(crate) fn recorded_backend(&self) -> Option<(String, AttributeValues)> {
        InitRecord::read(&self.path).ok()??.store.map(|store| (store.kind, store.settings))
    }

    pub(crate) fn check(&self, inputs: &Inputs) -> Result<BackendCheck> {
        let module = Module::read(&self.path)?;
        if module.is_empty() {
            let error = Error::config("it has no .tf or .tofu files").at(self.path.display());
            return Err(error.hint(match unit_file(&self.path) {
                Some(_) => "for a Terragrunt unit, see `upstate backend list`",
                None => "name a root module's folder",
            }));
        }
        let dialect = inputs.dialect(Some(&module));
        // As with `init`, a -var-file that is missing is an error even if no variable is needed.
        if !inputs.assignments.is_empty() {
            dialect.read_variables()?;
        }
        BackendCheck::of(&module, &Evaluator::new(&dialect), inputs, Some(&self.path))
    }
}

impl BackendCheck {
    /// Without `working_folder`, it is as if `init` had never run.
    pub(in crate::workdir) fn of(
        module: &Module,
        evaluator: &Evaluator<'_>,
        inputs: &Inputs,
        working_folder: Option<&Path>,
    ) -> Result<Self> {
        let block = BackendBlock::read(module, evaluator, inputs)?;
        let record = working_folder.map(InitRecord::read).transpose()?.flatten();
        let recorded = record.as_ref().and_then(|record| record.store.as_ref());
        let configured = block.as_ref().map(|block| block.store(recorded)).transpose()?;
        let provider_name = block.as_ref().map_or("", BackendBlock::provider_name);
        let (status, changes) = match (&record, &configured) {
            (None, Some(_)) => (BackendStatus::Uninitialized, Vec::new()),
            // The record then also holds what only an earlier -backend-config gave.
            (Some(record), Some(store))
                if inputs.backend_config.is_empty() && record.is_of(store, provider_name) =>
            {
                (BackendStatus::Unchanged, Vec::new())
            }
            _ => {
                let changes = changes::between(recorded, configured.as_ref(), inputs);
                if changes.is_empty() {
                    (BackendStatus::Unchanged, changes)
                } else {
                    (BackendStatus::Changed, changes)
                }
            }
        };
        let store = if status == BackendStatus::Unchanged { recorded.cloned() } else { configured };
        let mut store = store.unwrap_or_else(StoreConfig::implied);
        store.settings = schema::without_nulls(&store.settings);
        let dropped_attributes = recorded.map(dropped::in_record).unwrap_or_default();
        Ok(Self { status, changes, dropped_attributes, block, store })
    }

    pub(in crate::workdir) fn has_block(&self) -> bool {
        self.block.is_some()
    }

    /// The block's first line, such as `backend "s3"`.
    pub(crate) fn heading(&self) -> String {
        match (&self.block, self.store.kind.as_str()) {
            (None, _) => "no backend".to_owned(),
            (Some(_), kind) if self.store.provider.is_some() => format!("state_store {kind:?}"),
            (Some(_), "cloud") => "cloud".to_owned(),
            (Some(_), kind) => format!("backend {kind:?}"),
        }
    }

    /// It owes nothing to the record, so it is the same before and after `init`.
    pub(crate) fn fingerprint(&self) -> Result<String> {
        let store = self.block.as_ref().map(|block| block.store(None)).transpose()?;
        Ok(fingerprint::of(store.as_ref()))
    }
}
