//! Makes a small recording from a real stack, with every word of it replaced.
//!
//! What steps go by survives: the names of properties, which of them are set or secret, the
//! punctuation of ids, and whether two words are the same.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};

use super::replay::{Fault, FaultKind, ReplayError};
use super::stack::{self, RecordedResource};
use crate::engine::{Fields, Kind, Layout, Members, Node};
use crate::plan::Options;
use crate::state::pulumi::secrets::SIGNATURE;
use crate::state::pulumi::{delta, meta};

/// A number this long may be an account's.
const TELLING_DIGITS: usize = 6;

/// A `stack.json` for [`replay`](super::replay()) that holds none of the stack's own words.
///
/// It has one resource of each shape, of the types that have migrations by the catalogues of
/// `options`. The words in `keep` stay outside secrets, for steps that look for them in an id.
/// So do booleans and numbers of up to five digits: read the result before you publish it.
///
/// # Errors
/// If the bytes are no stack, or it has no such resource, or one has a sealed secret.
pub fn redact(stack: &[u8], options: &Options<'_>, keep: &[&str]) -> Result<String, ReplayError> {
    let mut redactor = Redactor { keep, names: HashMap::new() };
    let (mut providers, mut resources, mut shapes) = (BTreeMap::new(), Vec::new(), HashSet::new());
    for resource in stack::read(stack, options)? {
        let Some(fields) = stored_fields(&resource, options) else { continue };
        if !shapes.insert(shape(&resource)) {
            continue;
        }
        let outputs = stack::shown(&redactor.outputs(&resource, fields));
        let Some(outputs) = outputs.filter(|_| !resource.has_sealed_secret()) else {
            return Err(ReplayError::Faults(vec![Fault::sealed(&resource.urn)]));
        };
        let RecordedResource { token, package, release, .. } = &resource;
        let provider_type = format!("pulumi:providers:{package}");
        let name = release.as_ref().map_or("default".to_owned(), ToString::to_string);
        let provider = urn(&provider_type, &name);
        resources.push(json!({
            "urn": urn(token, &format!("resource{}", resources.len())), "type": token, "custom": true,
            "id": outputs.get("id").filter(|id| id.is_string()).unwrap_or(&json!("id")),
            "provider": format!("{provider}::id"), "outputs": outputs,
        }));
        providers.insert(
            provider.clone(),
            json!({
                "urn": provider, "type": provider_type, "custom": true, "id": "id",
                "inputs": {"version": release},
            }),
        );
    }
    if resources.is_empty() {
        let message = "it has no Pulumi resource whose type has migrations by the catalogues";
        let fault = Fault::new(FaultKind::Unchecked, "the stack", message);
        return Err(ReplayError::Faults(vec![fault]));
    }
    let resources: Value = providers.into_values().chain(resources).collect();
    Ok(format!("{:#}\n", json!({"version": 3, "deployment": {"resources": resources}})))
}

fn urn(token: &str, name: &str) -> String {
    format!("urn:pulumi:recorded::recorded::{token}::{name}")
}

/// How its outputs are laid out, if its type has migrations.
fn stored_fields(resource: &RecordedResource, options: &Options<'_>) -> Option<Fields> {
    let provider = resource.provider();
    let identified = resource.identify(options.catalogue_of_package(&provider)?)?;
    let (from, to) = (resource.meta()?.stored(false).version(), identified.entry.highest());
    let mut fields = identified.entry.pulumi_fields(from);
    if let Some(chain) = options.registry.chain(&provider, identified.resource_type) {
        chain.restore_removed(from, to, &mut fields);
    }
    (to > 0).then_some(fields)
}

/// Resources that agree in this tell a replay the same.
fn shape(resource: &RecordedResource) -> (String, Option<u64>, Vec<(String, bool)>) {
    let properties = resource.outputs.members().into_iter().flatten();
    let set = properties.filter(|(name, value)| !value.is_empty() || *name == delta::KEY);
    let version = resource.meta().map(|meta| meta.stored(false).version());
    (
        resource.token.clone(),
        version,
        set.map(|(name, it)| (name.clone(), it.holds_secret())).collect(),
    )
}

struct Redactor<'k> {
    keep: &'k [&'k str],
    /// The number that stands for each word so far.
    names: HashMap<String, usize>,
}

impl Redactor<'_> {
    fn outputs(&mut self, resource: &RecordedResource, fields: Fields) -> Node {
        let mut properties = resource.outputs.members().cloned().unwrap_or_default();
        let has_meta = properties.shift_remove(meta::KEY).is_some_and(|it| !it.is_null());
        let stored_delta = properties.shift_remove(delta::KEY);
        // Nothing tells the keys of a map from names in the values that a delta holds itself.
        let usable_delta = stored_delta.as_ref().filter(|it| !delta::holds_values(it));

        let properties = Kind::Object(properties).into();
        let redacted = self.value(&properties, &Layout::Block(fields), usable_delta, false);
        let mut outputs = redacted.members().cloned().unwrap_or_default();
        outputs.extend(usable_delta.map(|it| (delta::KEY.to_owned(), self.delta(it))));
        // A provider's private data goes. Without a delta, only `__meta` keeps it from being gated.
        if has_meta || stored_delta.is_some() && usable_delta.is_none() {
            let version = resource.meta().map_or(0, |meta| meta.stored(false).version());
            let text = json!({"schema_version": version.to_string()}).to_string();
            outputs.insert(meta::KEY.to_owned(), Value::from(text).into());
        }
        Kind::Object(outputs).into()
    }

    fn value(&mut self, node: &Node, layout: &Layout, delta: Option<&Node>, secret: bool) -> Node {
        let secret = secret || node.secret;
        let delta = delta.map(|it| it.child("plu").and_then(|plu| plu.child("i")).unwrap_or(it));
        let inner = |kind: &str, list: &str, key: &str| delta?.child(kind)?.child(list)?.child(key);
        let kind = match (&node.kind, unwrapped(layout)) {
            (Kind::Scalar(value), _) => Kind::Scalar(self.scalar(value, secret)),
            (Kind::List(items), _) => {
                let items = items.iter().enumerate().map(|(index, item)| {
                    self.value(item, layout, inner("arr", "el", &index.to_string()), secret)
                });
                Kind::List(items.collect())
            }
            (Kind::Object(members), layout) => {
                let is_block = delta
                    .map_or(matches!(layout, Layout::Block(_)), |it| it.child("obj").is_some());
                let members = members.iter().map(|(key, member)| {
                    let name = if is_block { key.clone() } else { self.words(key) };
                    let delta = inner("obj", "ps", key).or(inner("map", "el", key));
                    (name, self.value(member, member_layout(layout, key), delta, secret))
                });
                Kind::Object(members.collect())
            }
            // An asset, an archive or a reference keeps only its kind.
            (Kind::Opaque(opaque), _) => {
                let text = self.scalar(&opaque.stored.to_string().into(), true);
                Node::opaque(json!({SIGNATURE: opaque.stored[SIGNATURE], "text": text}), false).kind
            }
        };
        Node::from(kind).secret_if(node.secret)
    }

    /// Only the keys of maps in it are the user's.
    fn delta(&mut self, delta: &Node) -> Node {
        let mut delta = delta.clone();
        if let Some(item) = delta.child_mut("plu").and_then(|plu| plu.child_mut("i")) {
            *item = self.delta(item);
        }
        for (kind, list) in [("obj", "ps"), ("arr", "el"), ("map", "el")] {
            let Some(parts) = delta.child_mut(kind).and_then(|it| it.child_mut(list)) else {
                continue;
            };
            let redacted = parts.members().into_iter().flatten().map(|(key, part)| {
                (if kind == "map" { self.words(key) } else { key.clone() }, self.delta(part))
            });
            *parts = Kind::Object(redacted.collect::<Members>()).into();
        }
        delta
    }

    fn scalar(&mut self, value: &Value, secret: bool) -> Value {
        match value {
            Value::String(text) if text.is_empty() => value.clone(),
            Value::String(text) if secret => format!("secret{}", self.number_of(text)).into(),
            Value::String(text) => self.words(text).into(),
            Value::Number(number) if secret || number.as_str().len() >= TELLING_DIGITS => {
                self.number_of(number.as_str()).into()
            }
            Value::Bool(_) if secret => false.into(),
            _ => value.clone(),
        }
    }

    /// Replaces each run of letters and digits. A run of digits stays one.
    fn words(&mut self, text: &str) -> String {
        let is_in_word = |letter: char| !letter.is_ascii() || letter.is_ascii_alphanumeric();
        let mut redacted = String::new();
        for piece in text.split_inclusive(|letter| !is_in_word(letter)) {
            let word = piece.trim_end_matches(|letter| !is_in_word(letter));
            if ["", "true", "false", "null"].contains(&word) || self.keep.contains(&word) {
                redacted += word;
            } else if word.bytes().all(|byte| byte.is_ascii_digit()) {
                redacted += &self.number_of(word).to_string();
            } else {
                redacted += &format!("word{}", self.number_of(word));
            }
            redacted += &piece[word.len()..];
        }
        redacted
    }

    fn number_of(&mut self, word: &str) -> usize {
        let next = self.names.len() + 1;
        *self.names.entry(word.to_owned()).or_insert(next)
    }
}

fn unwrapped(layout: &Layout) -> &Layout {
    match layout {
        Layout::List(item) | Layout::Single(item) => unwrapped(item),
        other => other,
    }
}

fn member_layout<'l>(holder: &'l Layout, key: &str) -> &'l Layout {
    match holder {
        Layout::Map(entry) => entry,
        Layout::Block(fields) => {
            let field = fields.values().find(|field| field.name == key);
            field.map_or(&Layout::Unknown, |field| &field.layout)
        }
        _ => &Layout::Unknown,
    }
}
