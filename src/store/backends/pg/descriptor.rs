//! The settings of the `pg` backend, in OpenTofu and in Terraform.

use super::connection_string::{database_of, without_password};
use crate::store::attribute::{Attribute, Locator, Secrecy};
use crate::store::descriptor::{Descriptor, LockRule};

pub(super) const SCHEMA: &str = "terraform_remote_state";
pub(super) const TABLE: &str = "states";

pub(super) static DESCRIPTOR: Descriptor = Descriptor {
    name: "pg",
    schemes: &["postgres", "postgresql"],
    attributes: ATTRIBUTES,
    lock: LockRule::Always,
    lock_outlives_process: false,
    accepts_old_bytes: true,
    empty_is_absent: true,
    retries: Some("max_retries"),
};

static ATTRIBUTES: &[Attribute] = &[
    Attribute::text("conn_str")
        .variables(&["PG_CONN_STR"])
        .secrecy(Secrecy::PartlySecret(without_password))
        .locates(Locator::REQUIRED.implied_by(&["PGHOST", "PGDATABASE"]).normalised(database_of)),
    Attribute::text("schema_name").variables(&["PG_SCHEMA_NAME"]).locates(Locator::or(SCHEMA)),
    Attribute::text("table_name").variables(&["PG_TABLE_NAME"]).locates(Locator::or(TABLE)),
    Attribute::untyped("max_retries"),
    Attribute::text("index_name").ignored(),
    Attribute::flag("skip_schema_creation").ignored(),
    Attribute::flag("skip_table_creation").ignored(),
    Attribute::flag("skip_index_creation").ignored(),
];
