//! What takes the place of the types and arguments that a major release removed or deprecated.
//!
//! Each `successors.json` says how it was labelled.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::engine::release_schema::Mode;
use crate::state::terraform::address::Source;

#[derive(Deserialize)]
pub(crate) struct Successors {
    resources: BTreeMap<String, OfType>,
    data_sources: BTreeMap<String, OfType>,
    /// By `TYPE` or `data.TYPE`, and then by path: another path, or a resource type.
    pub(crate) arguments: BTreeMap<String, BTreeMap<String, String>>,
}

#[derive(Deserialize)]
struct OfType {
    successors: Vec<String>,
    /// The one successor manages the very same object, and imports it by the old type's id.
    #[serde(default)]
    same_id: bool,
}

static SHIPPED: [(&str, LazyLock<Successors>); 4] = [
    ("aws", LazyLock::new(|| parse(include_str!("aws/successors.json")))),
    ("azurerm", LazyLock::new(|| parse(include_str!("azurerm/successors.json")))),
    ("google", LazyLock::new(|| parse(include_str!("google/successors.json")))),
    ("kubernetes", LazyLock::new(|| parse(include_str!("kubernetes/successors.json")))),
];

fn parse(json: &str) -> Successors {
    serde_json::from_str(json).expect("every test run parses the successors")
}

impl Successors {
    /// google-beta has all of google's types, under the same names.
    pub(crate) fn of(source: &Source) -> Option<&'static Self> {
        let name = source.name.strip_suffix("-beta").unwrap_or(&source.name);
        let (_, successors) = SHIPPED.iter().find(|(own, _)| *own == name)?;
        source.is("hashicorp", &source.name).then(|| &**successors)
    }

    /// Several mean that the type was split, as by operating system.
    pub(crate) fn of_type(&self, mode: Mode, name: &str) -> &[String] {
        let listed = match mode {
            Mode::Managed => self.resources.get(name),
            Mode::Data => self.data_sources.get(name),
            Mode::Ephemeral => None,
        };
        listed.map_or(&[], |it| &it.successors)
    }

    /// Whether what this resource type manages can be imported as its successor, by the stored id.
    pub(crate) fn keeps_id(&self, name: &str) -> bool {
        self.resources.get(name).is_some_and(|it| it.same_id)
    }

    /// `subject` is `TYPE` or `data.TYPE`.
    pub(crate) fn of_argument(&self, subject: &str, path: &str) -> Option<&str> {
        self.arguments.get(subject)?.get(path).map(String::as_str)
    }
}
