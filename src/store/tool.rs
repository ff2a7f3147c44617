//! The two families of tools whose states a store may hold.

use serde::{Deserialize, Serialize};

/// Whose layout a state is in, and so whose lock and whose variables it has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Tool {
    Terraform,
    Pulumi,
}
