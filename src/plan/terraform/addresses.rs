//! The provider addresses of one state: which provider each means, and the legacy ones' new text.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;

use crate::plan::context::{Context, Depth};
use crate::plan::draft::Draft;
use crate::plan::finding::Finding;
use crate::plan::report::ChangeKind;
use crate::plan::sources;
use crate::state::StateError;
use crate::state::json::Raw;
use crate::state::terraform::address::{NamedProvider, ProviderAddress, Source};

/// Each address is worked out once, and has one change or note however many resources use it.
#[derive(Default)]
pub(super) struct ProviderAddresses<'a> {
    /// By the address as it is spelt in the JSON.
    meanings: BTreeMap<&'a str, Rc<Meaning>>,
    /// By legacy name; `None` for one that is unknown and has its note.
    legacy_sources: HashMap<String, Option<Source>>,
    /// Legacy addresses that have their change.
    reported: HashSet<String>,
}

pub(super) struct Meaning {
    /// The provider's identity. `None` if it is unknown.
    pub(super) source: Option<Rc<Source>>,
    /// What a legacy address is rewritten as.
    pub(super) new_text: Option<Value>,
}

impl<'a> ProviderAddresses<'a> {
    /// What the `provider` field `raw` means.
    pub(super) fn meaning(
        &mut self,
        raw: Raw<'a>,
        context: Context<'_>,
        draft: &mut Draft,
    ) -> Result<Rc<Meaning>, StateError> {
        if let Some(known) = self.meanings.get(raw.text()) {
            return Ok(Rc::clone(known));
        }
        let Some(address) = ProviderAddress::parse(&raw.string()?) else {
            return Err(raw.malformed("this is no provider address"));
        };
        let meaning = Rc::new(match &address.provider {
            NamedProvider::Qualified(source) => {
                Meaning { source: Some(source.identity().into()), new_text: None }
            }
            NamedProvider::Legacy(name) => self.qualify(&address, name, context, draft),
        });
        self.meanings.insert(raw.text(), Rc::clone(&meaning));
        Ok(meaning)
    }

    fn qualify(
        &mut self,
        address: &ProviderAddress,
        name: &str,
        context: Context<'_>,
        draft: &mut Draft,
    ) -> Meaning {
        let old = address.text.as_str();
        let resolve = || match sources::resolve(name, context) {
            Ok(source) => Some(source),
            Err(finding) => {
                draft.note(old, &finding);
                None
            }
        };
        let Some(source) = self.legacy_sources.entry(name.to_owned()).or_insert_with(resolve)
        else {
            return Meaning { source: None, new_text: None };
        };
        let new = address.with_source(source);
        if self.reported.insert(old.to_owned()) {
            draft.change(ChangeKind::ProviderAddress, Some(old), old, new.as_str());
            if context.depth == Depth::Check {
                draft.note(old, &Finding::AddressIsLegacy);
            }
        }
        Meaning { source: Some(source.identity().into()), new_text: Some(new.into()) }
    }
}
