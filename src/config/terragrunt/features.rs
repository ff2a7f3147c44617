//! Feature flags.

use super::unit::Scope;
use crate::config::eval::{Demand, EvalError, Evaluated, Type, Value};

const VARIABLES: [&str; 2] = ["TG_FEATURE", "TERRAGRUNT_FEATURE"];

impl Scope<'_> {
    /// `feature.NAME`. In a run, the unit's default reaches every file that is evaluated for it.
    pub(super) fn feature(self, name: &str) -> Evaluated {
        let own = self.default_of(name)?;
        let mut value = self.given_for(name);
        for layer in self.unit.scope().layers() {
            if value.is_none() {
                value = layer.default_of(name)?;
            }
        }
        let value = match (value, own) {
            (Some(value), Some(Value::Bool(_))) => Type::Bool.convert(&value)?,
            (Some(value), Some(Value::Number(_))) => Type::Number.convert(&value)?,
            (Some(value), _) | (None, Some(value)) => value,
            (None, None) => {
                return Err(EvalError::fatal(format!("feature.{name} has no default"), "give one"));
            }
        };
        Ok(Value::Map([("name".to_owned(), name.into()), ("value".to_owned(), value)].into()))
    }

    /// The variable holds `NAME=VALUE,NAME=VALUE`.
    fn given_for(self, name: &str) -> Option<Value> {
        let flags = self.unit.option(&VARIABLES).or_else(|| self.unit.variable(VARIABLES[0]))?;
        let mut pairs = flags.rsplit(',').filter_map(|pair| pair.split_once('='));
        pairs.find(|(flag, _)| flag.trim() == name).map(|(_, value)| value.trim().into())
    }

    fn default_of(self, name: &str) -> Evaluated<Option<Value>> {
        let blocks = self.file().tree.blocks("feature", 1)?;
        match blocks.iter().find(|block| block.labels[0] == name) {
            Some(block) => self.field(block.body, "default", &Demand::WHOLE),
            None => Ok(None),
        }
    }
}
