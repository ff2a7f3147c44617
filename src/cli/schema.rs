//! `schema`.

use clap::ValueEnum;
use schemars::generate::SchemaSettings;

use super::exit::Exit;
use super::{backend, check, json, rollback, rollout, runs};
use crate::error::Result;
use crate::fleet::file::FleetFile;
use crate::rollout::file::FlagFile;

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum SchemaName {
    /// feature-flags.toml
    #[value(alias = "feature-flags")]
    Flags,
    /// The JSON of audit, plan and apply
    Report,
    /// The JSON of check
    Check,
    /// A fleet file
    Fleet,
    /// The JSON of backend check
    Backend,
    /// The JSON of backend list
    Roots,
    /// The JSON of rollback
    Rollback,
    /// The JSON of rollout
    Rollout,
    /// The JSON of runs list
    Runs,
    /// The JSON of runs show
    Run,
}

pub(super) fn print(name: SchemaName) -> Result<Exit> {
    let read = SchemaSettings::default().into_generator();
    let written = SchemaSettings::default().for_serialize().into_generator();
    let schema = match name {
        SchemaName::Flags => read.into_root_schema_for::<FlagFile>(),
        SchemaName::Report => written.into_root_schema_for::<json::Report>(),
        SchemaName::Check => written.into_root_schema_for::<check::Report>(),
        SchemaName::Fleet => read.into_root_schema_for::<FleetFile>(),
        SchemaName::Backend => written.into_root_schema_for::<backend::check::Report>(),
        SchemaName::Roots => written.into_root_schema_for::<backend::list::Report>(),
        SchemaName::Rollback => written.into_root_schema_for::<rollback::Report>(),
        SchemaName::Rollout => written.into_root_schema_for::<rollout::Report>(),
        SchemaName::Runs => written.into_root_schema_for::<runs::List>(),
        SchemaName::Run => written.into_root_schema_for::<runs::Detail>(),
    };
    json::print(&schema).map(|()| Exit::Success)
}
