//! The evaluator with a dialect that shares no name with Terraform's.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use hcl_edit::expr::FuncCall;
use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use super::*;
use crate::config::functions::{self, BaseFolder};
use crate::config::{ConfigFile, Environment, SyntaxNode};
use crate::error::Error;

/// `own.NAME` is an attribute of the same file, and `here()` is the file's name.
struct Tiny {
    file: Rc<ConfigFile>,
    root: SyntaxNode,
    asked: RefCell<Vec<String>>,
}

impl Tiny {
    fn of(text: &str) -> Self {
        let (name, text) = ("unit/tiny.hcl".to_owned(), text.to_owned());
        let file = ConfigFile::new(name, text, false);
        Self { root: file.parse().unwrap(), file, asked: RefCell::default() }
    }

    fn result(&self) -> Result<serde_json::Value, String> {
        let value = Evaluator::new(self).value(self.root.member("result").unwrap());
        value.map(|value| value.to_json()).map_err(|error| Error::from(error).to_string())
    }
}

impl Dialect for Tiny {
    fn reference(
        &self,
        evaluator: &Evaluator<'_>,
        root: &str,
        name: &str,
        _: &Demand,
    ) -> Evaluated {
        self.asked.borrow_mut().push(name.to_owned());
        match (root, self.root.member(name)) {
            ("own", Some(node)) => evaluator.value(node),
            _ => Err(EvalError::wrong(format!("there is no {root}.{name}"))),
        }
    }

    fn call(&self, evaluator: &Evaluator<'_>, call: &FuncCall, demand: &Demand) -> Evaluated {
        match call.name.name.as_str() {
            "here" => Ok(self.file.name.as_str().into()),
            "twice" => {
                let arguments = evaluator.arguments(call, &mut false, |_| Demand::WHOLE)?;
                Ok(arguments[0].string()?.repeat(2).into())
            }
            "run" => Err(EvalError::unknown("run()")),
            _ => {
                let base =
                    BaseFolder { path: Path::new("unit"), environment: &Environment::default() };
                functions::call(evaluator, call, &base, demand)
            }
        }
    }
}

#[rstest]
#[case::its_names("a = 2\nresult = own.a + 1", json!(3))]
#[case::its_functions(r#"result = twice("ab")"#, json!("abab"))]
#[case::its_file_and_a_shared_function("result = dirname(here())", json!("unit"))]
#[case::a_name_that_try_may_catch("result = try(own.absent, 1)", json!(1))]
#[case::a_branch_not_taken("result = true ? 1 : run()", json!(1))]
fn a_dialect_supplies_names_and_functions(#[case] text: &str, #[case] value: serde_json::Value) {
    assert_eq!(Tiny::of(text).result(), Ok(value));
}

#[rstest]
#[case::no_variables("result = var.a", "line 1: there is no var.a")]
#[case::no_paths("result = path.module", "line 1: there is no path.module")]
#[case::hidden_by_nothing(
    "a = run()\nresult = try(own.a, 1)",
    "line 1: upstate cannot evaluate run()"
)]
#[case::cycle("result = own.a\na = own.a", "line 2: own.a depends on itself")]
fn an_error_has_its_place(#[case] text: &str, #[case] message: &str) {
    let error = Tiny::of(text).result().unwrap_err();

    assert!(error.starts_with(&format!("unit/tiny.hcl: {message}; ")), "{error}");
}

#[test]
fn a_name_is_asked_for_once_and_only_if_it_is_needed() {
    let dialect = Tiny::of("a = 1\nb = run()\nresult = [own.a, own.a]");

    assert_eq!(dialect.result(), Ok(json!([1, 1])));
    assert_eq!(*dialect.asked.borrow(), ["a"]);
}
