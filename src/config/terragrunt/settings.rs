//! A unit's settings that bear on its state, merged over its includes.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::files::{self, AUTOINCLUDE_FILE};
use super::functions::ROLE_VARIABLES;
use super::generate::Destination;
use super::unit::{Scope, Unit};
use crate::config::eval::{Demand, EvalError, Evaluated, Value};
use crate::config::syntax::{FileLine, SyntaxNode};
use crate::error::{Error, Result};

/// The keys of `config` that Terragrunt keeps for itself, to make a bucket with.
fn own_keys(backend: &str) -> &'static [&'static str] {
    match backend {
        "s3" => &[
            "accesslogging_bucket_name",
            "accesslogging_bucket_tags",
            "accesslogging_target_object_partition_date_source",
            "accesslogging_target_prefix",
            "bucket_sse_algorithm",
            "bucket_sse_kms_key_id",
            "disable_aws_client_checksums",
            "disable_bucket_update",
            "dynamodb_table_tags",
            "enable_lock_table_ssencryption",
            "s3_bucket_tags",
            "skip_accesslogging_bucket_acl",
            "skip_accesslogging_bucket_enforced_tls",
            "skip_accesslogging_bucket_public_access_blocking",
            "skip_accesslogging_bucket_ssencryption",
            "skip_bucket_accesslogging",
            "skip_bucket_enforced_tls",
            "skip_bucket_public_access_blocking",
            "skip_bucket_root_access",
            "skip_bucket_ssencryption",
            "skip_bucket_versioning",
        ],
        "gcs" => &[
            "enable_bucket_policy_only",
            "gcs_bucket_labels",
            "location",
            "project",
            "skip_bucket_creation",
            "skip_bucket_versioning",
        ],
        "azurerm" => &[
            "access_tier",
            "account_kind",
            "account_replication_type",
            "account_tier",
            "allow_blob_public_access",
            "enable_soft_delete",
            "location",
            "msi_resource_id",
            "skip_container_creation",
            "skip_resource_group_creation",
            "skip_storage_account_creation",
            "skip_versioning",
            "soft_delete_retention_days",
            "tags",
        ],
        _ => &[],
    }
}

/// A `remote_state` block. What it holds is evaluated when it is asked for.
pub(crate) struct RemoteState<'a> {
    scope: Scope<'a>,
    node: &'a SyntaxNode,
}

impl RemoteState<'_> {
    pub(crate) fn place(&self) -> &FileLine {
        &self.node.place
    }

    pub(crate) fn backend(&self) -> Result<String> {
        Ok(self.scope.required_text(self.node, "backend")?)
    }

    /// `None` if the module has the block, and is only given its settings.
    pub(crate) fn destination(&self) -> Result<Option<Destination>> {
        Ok(self.scope.typed_field(self.node, "generate", Destination::of)?)
    }

    /// The settings that reach the backend.
    pub(crate) fn config(&self, backend: &str) -> Result<BTreeMap<String, Value>> {
        let config = self.scope.field(self.node, "config", &Demand::all_but(own_keys(backend)))?;
        let Some(config) = config else { return Ok(BTreeMap::new()) };
        let mut config = config.members().map_err(|error| error.at(self.place()))?.clone();
        config.retain(|name, _| !own_keys(backend).contains(&name.as_str()));
        if backend == "s3"
            && let Some(table) = config.remove("lock_table")
        {
            config.insert("dynamodb_table".to_owned(), table);
        }
        Ok(config)
    }

    /// The attributes of OpenTofu's key provider, with its type as `key_provider`.
    pub(crate) fn encryption(&self) -> Result<Option<BTreeMap<String, Value>>> {
        Ok(self.scope.typed_field(self.node, "encryption", |it| it.members().cloned())?)
    }
}

impl Unit {
    pub(crate) fn remote_state(&self) -> Result<Option<RemoteState<'_>>> {
        self.refuse_autoinclude()?;
        Ok(self.scope().setting("remote_state").map(|(scope, node)| RemoteState { scope, node }))
    }

    /// Whether that file is merged depends on Terragrunt's release and its experiments.
    fn refuse_autoinclude(&self) -> Result<()> {
        let Some(tree) = files::parsed(&self.folder().join(AUTOINCLUDE_FILE))? else {
            return Ok(());
        };
        let settings = ["remote_state", "generate", "terraform"];
        match settings.iter().find_map(|name| tree.member(name)) {
            Some(node) => Err(Error::config("upstate does not merge this file into its unit")
                .at(&node.place)
                .hint("move this block to the unit's own file")),
            None => Ok(()),
        }
    }

    pub(crate) fn source(&self) -> Result<Option<String>> {
        Ok(self.scope().source()?)
    }

    /// A top-level attribute, unless it is unset or empty.
    pub(crate) fn text(&self, name: &str) -> Result<Option<String>> {
        for layer in self.scope().layers() {
            let tree = &layer.file().tree;
            let text = layer.typed_field(tree, name, Value::string)?;
            if let Some(text) = text.filter(|text| !text.is_empty()) {
                return Ok(Some(text));
            }
        }
        Ok(None)
    }

    /// The role that is assumed before the tool starts.
    pub(crate) fn iam_role(&self) -> Result<Option<String>> {
        match self.option(&ROLE_VARIABLES) {
            Some(role) => Ok(Some(role.to_owned())),
            None => self.text("iam_role"),
        }
    }

    /// The value that `inputs` gives one of the module's variables.
    pub(crate) fn input(&self, name: &str) -> Evaluated<Option<Value>> {
        let is_values_file = |path: &str| path.trim_end_matches(".json").ends_with(".tfvars");
        if self.generated_files()?.values().any(|file| is_values_file(&file.destination.path)) {
            return Err(EvalError::unknown(&format!("var.{name}, which a generated file may set")));
        }
        self.scope().inputs(&Demand::WHOLE.under(&[name]))?.into_member(name)
    }

    /// What `extra_arguments` add to the command line of `init`.
    pub(crate) fn init_arguments(&self) -> Result<Vec<String>> {
        let mut words = Vec::new();
        for (layer, block) in self.extra_arguments_of_init()? {
            let list = |name| layer.typed_field(block, name, Value::strings);
            words.extend(list("arguments")?.unwrap_or_default());
            let mut files = list("required_var_files")?.unwrap_or_default();
            let optional = list("optional_var_files")?.unwrap_or_default();
            files.extend(optional.into_iter().filter(|file| self.folder().join(file).exists()));
            words.extend(files.iter().map(|file| format!("-var-file={file}")));
        }
        Ok(words)
    }

    /// Those of these environment variables that `extra_arguments` set for `init`.
    pub(crate) fn init_variables<'n>(
        &self,
        names: impl Iterator<Item = &'n str> + Clone,
    ) -> Result<BTreeMap<&'n str, String>> {
        let mut variables = BTreeMap::new();
        for (layer, block) in self.extra_arguments_of_init()? {
            let Some(node) = block.member("env_vars") else { continue };
            for name in names.clone() {
                let value = layer.typed_field(node, name, Value::string)?;
                variables.extend(value.map(|value| (name, value)));
            }
        }
        Ok(variables)
    }

    /// A block takes the place of the one of its name that it outranks.
    fn extra_arguments_of_init(&self) -> Result<Vec<(Scope<'_>, &SyntaxNode)>> {
        let mut by_name = IndexMap::new();
        for layer in self.scope().layers().rev() {
            for terraform in layer.file().tree.blocks("terraform", 0)? {
                for block in terraform.body.blocks("extra_arguments", 1)? {
                    by_name.insert(block.labels[0], (layer, block.body));
                }
            }
        }
        let mut of_init = Vec::new();
        for (layer, block) in by_name.into_values() {
            let commands = layer.typed_field(block, "commands", Value::strings)?;
            if commands.unwrap_or_default().iter().any(|command| command == "init") {
                of_init.push((layer, block));
            }
        }
        Ok(of_init)
    }
}
