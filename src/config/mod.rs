//! Configuration in HCL: its syntax, its evaluation, and the dialects that tools speak.
//!
//! The [`Evaluator`] knows HCL's expressions and no tool. A [`Dialect`](eval::Dialect), such as
//! that of [`terraform`] or of [`terragrunt`], says what the names and functions in them mean.
//! Nothing is ever written or run.
//! Errors name a file, a line and a remedy, and never quote a value.

mod environment;
mod eval;
mod files;
mod functions;
mod hcl;
mod repeated_keys;
mod syntax;
pub(crate) mod terraform;
pub(crate) mod terragrunt;
mod yaml;

pub(crate) use environment::Environment;
pub(crate) use eval::{EvalError, Evaluator, Type, Value};
pub(crate) use files::{file_names, read_text};
pub(crate) use hcl::{is_template, key_name, parse_expression, parse_template};
pub(crate) use syntax::{ConfigFile, FileLine, NodeKind, SyntaxNode};
pub(crate) use yaml::YamlDocument;
