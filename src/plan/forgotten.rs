//! An instance that `--forget` removes, with what it takes to import it again.

use serde_json::Value;

/// It holds an id, so it has no `Debug` and is in no report.
#[derive(Clone)]
pub(crate) struct Forgotten {
    /// The address of its resource. Like the key and the id, it is any text that the state has.
    pub(crate) resource: String,
    pub(crate) key: Option<Value>,
    pub(crate) id: StoredId,
    /// It was left behind by a replacement, and was still to be destroyed.
    pub(crate) is_deposed: bool,
    pub(crate) is_tainted: bool,
    pub(crate) succession: Succession,
}

#[derive(Clone)]
pub(crate) enum StoredId {
    Text(String),
    Sensitive,
    Missing,
}

/// What the target release has in place of a type that it lacks.
#[derive(Clone)]
pub(crate) enum Succession {
    /// This type manages the same object, and imports it by the stored id.
    SameId(&'static str),
    /// These take its place, and how to import into them is not known. There may be none.
    Candidates(Vec<&'static str>),
}

impl Forgotten {
    /// The type to import it as and the id to import it by, if both are known.
    pub(crate) fn import(&self) -> Option<(&'static str, &str)> {
        match (&self.succession, &self.id) {
            (Succession::SameId(successor), StoredId::Text(id)) if !self.is_deposed => {
                Some((successor, id))
            }
            _ => None,
        }
    }
}
