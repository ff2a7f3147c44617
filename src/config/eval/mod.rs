//! Evaluates HCL's expressions, with the names and functions of a [`Dialect`].
//!
//! Only what an expression reaches is evaluated. Where upstate cannot be sure of the tool's own
//! value, it gives an error and no value.

mod demand;
mod error;
mod evaluator;
mod expression;
mod template;
#[cfg(test)]
mod tests;
mod traversal;
mod types;
mod value;

pub(crate) use demand::Demand;
pub(crate) use error::EvalError;
pub(super) use error::EvalErrorKind;
pub(super) use evaluator::Memory;
pub(crate) use evaluator::{Dialect, Evaluator};
pub(crate) use types::Type;
pub(super) use types::unify;
pub(super) use value::Evaluated;
pub(crate) use value::Value;
