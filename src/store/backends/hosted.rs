//! The blocks of HCP Terraform, which upstate can compare and show, but not reach.

use crate::store::attribute::Attribute;

pub(super) const NAMES: [&str; 2] = ["cloud", "remote"];

pub(super) static ATTRIBUTES: &[Attribute] = &[
    Attribute::text("hostname"),
    Attribute::text("organization"),
    Attribute::text("workspaces.name"),
    Attribute::text("workspaces.prefix"),
    Attribute::text("workspaces.project"),
];
