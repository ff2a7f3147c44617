//! References to resources' attributes, against the schemas.
//!
//! Nothing is evaluated. Each expression gets a [`Shape`], and a step that its shape does not allow
//! is a finding. Shapes pass through locals, loops and modules' outputs, and not through variables.

mod blocks;
mod expressions;
mod traversal;
mod walker;

pub(super) use walker::{Names, Walker};
