//! The provider addresses of one state: which provider each means, and the new text of those that
//! are legacy or that `--replace-provider` names.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;

use crate::plan::context::{Context, Depth};
use crate::plan::draft::Draft;
use crate::plan::finding::Finding;
use crate::plan::report::ChangeKind;
use crate::plan::sources::{self, Usage};
use crate::state::StateError;
use crate::state::json::Raw;
use crate::state::terraform::address::{NamedProvider, OPENTOFU_HOST, ProviderAddress, Source};

/// Each address is worked out once, and has one change or note however many resources use it.
#[derive(Default)]
pub(super) struct ProviderAddresses<'a> {
    /// By the address as it is spelt in the JSON.
    meanings: BTreeMap<&'a str, Rc<Meaning>>,
    /// By legacy name; `None` for one that is unknown and has its note.
    legacy_sources: HashMap<String, Option<Source>>,
    /// Addresses that have their change.
    reported: HashSet<String>,
}

#[derive(Default)]
pub(super) struct Meaning {
    /// The provider's identity. `None` if it is unknown.
    pub(super) source: Option<Rc<Source>>,
    /// What the address is rewritten as.
    pub(super) new_text: Option<Value>,
    /// Whether `--replace-provider` gave it that source.
    is_replaced: bool,
    /// Whether a resource of the root module has it.
    pub(super) is_in_root: Cell<bool>,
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
        let meaning = Rc::new(self.work_out(&address, context, draft));
        self.meanings.insert(raw.text(), Rc::clone(&meaning));
        Ok(meaning)
    }

    fn work_out(
        &mut self,
        address: &ProviderAddress,
        context: Context<'_>,
        draft: &mut Draft,
    ) -> Meaning {
        let old = address.text.as_str();
        let (stored, is_legacy) = match &address.provider {
            NamedProvider::Qualified(source) => (source.clone(), false),
            NamedProvider::Legacy(name) => match self.resolve(old, name, context, draft) {
                Some(source) => (source, true),
                None => return Meaning::default(),
            },
        };
        draft.names_opentofu |= !is_legacy && stored.host.as_deref() == Some(OPENTOFU_HOST);
        let source = match context.options.repairs.of_provider(&stored) {
            Some((repair, new)) => {
                draft.applicable.insert(repair.clone());
                sources::replacement(&stored, new, context.workdir)
            }
            None => stored.clone(),
        };
        let is_replaced = source != stored;
        let new_text = (is_legacy || is_replaced).then(|| address.with_source(&source));
        if let Some(new) = &new_text
            && self.reported.insert(old.to_owned())
        {
            draft.change(ChangeKind::ProviderAddress, Some(old), old, new.as_str());
            if context.depth == Depth::Check {
                draft.note(old, &Finding::AddressIsLegacy);
            }
        }
        let (source, new_text) = (Some(source.identity().into()), new_text.map(Value::from));
        Meaning { source, new_text, is_replaced, ..Meaning::default() }
    }

    /// The source of the legacy provider `name`. If unknown, the first `address` gets a note.
    fn resolve(
        &mut self,
        address: &str,
        name: &str,
        context: Context<'_>,
        draft: &mut Draft,
    ) -> Option<Source> {
        let resolve =
            || sources::resolve(name, context).map_err(|it| draft.note(address, &it)).ok();
        self.legacy_sources.entry(name.to_owned()).or_insert_with(resolve).clone()
    }

    /// Notes each provider that the working directory has under another source.
    pub(super) fn note_moves(&self, context: Context<'_>, draft: &mut Draft) {
        let mut usages = BTreeMap::<&Source, Usage>::new();
        for meaning in self.meanings.values() {
            if let Some(source) = meaning.source.as_deref().filter(|it| context.judges(&it.name)) {
                let usage = usages.entry(source).or_default();
                usage.is_in_root |= meaning.is_in_root.get();
                usage.is_replacement |= meaning.is_replaced;
            }
        }
        for (source, usage) in usages {
            if let Some(finding) = sources::moved(source, usage, context.workdir) {
                draft.note_on_file(&finding);
            }
        }
    }
}
