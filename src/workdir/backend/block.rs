//! The `backend`, `cloud` or `state_store` block: evaluated, and merged with `-backend-config`.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value as Json;

use super::schema::{AttributeValues, Schema};
use super::store_config::{StoreConfig, StoreProvider, Supply};
use crate::config::terraform::{Module, ModuleBlock, at_most_one, parse_source};
use crate::config::{ConfigFile, Evaluator, FileLine, SyntaxNode, Value};
use crate::error::{Error, Result};
use crate::state::terraform::address::{Source, TERRAFORM_HOST};
use crate::store::AttributeType;
use crate::text::masked;
use crate::workdir::inputs::Inputs;
use crate::workdir::providers::{self, LOCK_FILE};

/// Each value, and where it was given: nowhere for a `-backend-config` pair.
type GivenAttributes = BTreeMap<String, (Value, Option<FileLine>)>;

pub(super) struct BackendBlock {
    kind: String,
    attributes: GivenAttributes,
    provider: Option<ProviderBlock>,
}

struct ProviderBlock {
    name: String,
    place: FileLine,
    source: Source,
    /// How it is supplied, unless the tool's own settings override that.
    supply: Supply,
    pinned: Option<semver::Version>,
    attributes: GivenAttributes,
}

/// The block that says where the state is, and its keyword. One in an override file replaces it.
pub(in crate::workdir) fn find(module: &Module) -> Result<Option<(&'static str, ModuleBlock<'_>)>> {
    let mut found = Vec::new();
    for (keyword, labels) in [("backend", 1), ("cloud", 0), ("state_store", 1)] {
        found.extend(module.settings(keyword, labels)?.into_iter().map(|it| (keyword, it)));
    }
    at_most_one("backend, cloud or state_store block", found.iter().map(|(_, it)| it))?;
    Ok(found.into_iter().max_by_key(|(_, it)| it.file_index))
}

/// The settings in a `-backend-config` file that is given for no directory. A collection is JSON.
pub(crate) fn settings_in_file(path: &Path) -> Result<Vec<(String, String)>> {
    let file = if path.is_file() { ConfigFile::read(path)? } else { None };
    let file = file.ok_or_else(|| {
        // A bare word may be a password that lacks its name.
        let name = if path.extension().is_some() { path } else { Path::new("-backend-config") };
        Error::usage("no such file")
            .at(masked(&name.to_string_lossy()))
            .hint("write -backend-config=NAME=VALUE, or name one file of settings")
    })?;
    let inputs = Inputs::of_environment();
    let attributes = evaluate(file.parse()?.members(), &Evaluator::new(&inputs.dialect(None)))?;
    let given = attributes.into_iter().filter(|(_, (value, _))| *value != Value::Null);
    Ok(given.map(|(name, (value, _))| (name, value.to_option_text())).collect())
}

impl BackendBlock {
    pub(super) fn read(
        module: &Module,
        evaluator: &Evaluator<'_>,
        inputs: &Inputs,
    ) -> Result<Option<Self>> {
        let Some((keyword, ModuleBlock { block, .. })) = find(module)? else { return Ok(None) };
        let is_state_store = keyword == "state_store";
        let members =
            block.body.members().filter(|(name, _)| !is_state_store || *name != "provider");
        let kind = block.labels.first().copied().unwrap_or(keyword).to_owned();
        let mut read = Self { kind, attributes: evaluate(members, evaluator)?, provider: None };
        if is_state_store {
            read.provider = Some(ProviderBlock::read(block.body, module, evaluator, inputs)?);
        }
        for option in inputs.backend_config.iter().filter(|option| !option.is_empty()) {
            if let Some((name, text)) = option.split_once('=') {
                let value = read.given(name, text, evaluator)?;
                read.attributes.insert(name.to_owned(), (value, None));
                continue;
            }
            let path = module.locate(option);
            let file = ConfigFile::read(&path)?.ok_or_else(|| {
                Error::config("no such file")
                    .at(module.folder.join(&*masked(option)).display())
                    .hint("-backend-config takes NAME=VALUE, or a file relative to the directory")
            })?;
            read.attributes.extend(evaluate(file.parse()?.members(), evaluator)?);
        }
        Ok(Some(read))
    }

    /// The text of a pair is the value itself, unless the attribute is a collection.
    fn given(&self, name: &str, text: &str, evaluator: &Evaluator<'_>) -> Result<Value> {
        let parsed = || evaluator.constants().parsed(text);
        match self.schema().type_of(name, None) {
            AttributeType::Unknown if text.starts_with(['[', '{']) => {
                Ok(parsed().unwrap_or_else(|_| text.into()))
            }
            AttributeType::Text
            | AttributeType::Flag
            | AttributeType::Number
            | AttributeType::Unknown => Ok(text.into()),
            _ => Ok(parsed().map_err(|error| error.about(&subject(name, None)))?),
        }
    }

    fn schema(&self) -> Schema {
        if self.provider.is_some() { Schema::default() } else { Schema::of(&self.kind) }
    }

    pub(super) fn provider_name(&self) -> &str {
        self.provider.as_ref().map_or("", |provider| &provider.name)
    }

    /// The store that the block describes. The record lends the types that upstate does not know.
    pub(super) fn store(&self, record: Option<&StoreConfig>) -> Result<StoreConfig> {
        let record = record.filter(|it| it.provider.is_some() == self.provider.is_some());
        let known = record.filter(|it| it.kind == self.kind).map(|it| &it.settings);
        // A provider may have gained attributes since `init`, which a backend does only with the tool.
        if self.provider.is_none()
            && let Some(known) = known
        {
            let is_foreign = |name: &str| {
                !known.contains_key(name)
                    && self.schema().type_of(name, None) == AttributeType::Unknown
            };
            if let Some((name, (_, place))) =
                self.attributes.iter().find(|(name, _)| is_foreign(name))
            {
                let problem = format!("the {} backend has no such attribute", self.kind);
                return Err(Error::config(problem)
                    .at(subject(name, place.as_ref()))
                    .hint("remove it"));
            }
        }
        let recorded = record.and_then(|record| record.provider.as_ref());
        Ok(StoreConfig {
            kind: self.kind.clone(),
            settings: convert(&self.attributes, self.schema(), known)?,
            provider: self.provider.as_ref().map(|it| it.provider(recorded)).transpose()?,
        })
    }
}

impl ProviderBlock {
    fn read(
        store: &SyntaxNode,
        module: &Module,
        evaluator: &Evaluator<'_>,
        inputs: &Inputs,
    ) -> Result<Self> {
        let [block] = &store.blocks("provider", 1)?[..] else {
            let error = Error::config("a state_store needs exactly one provider block");
            return Err(error.at(&store.place).hint("correct it"));
        };
        let (name, place) = (block.labels[0], block.body.place.clone());
        let declared = providers::declared_in(module)?.remove(name);
        let source = match declared.map(|mut sources| sources.pop()) {
            Some(Some(source)) => source,
            _ if name == "terraform" => Source::built_in(),
            Some(None) => Source::new("hashicorp", name),
            None => {
                let error = Error::config(format!("{name} is not in required_providers"));
                return Err(error.at(place).hint("add it"));
            }
        };
        let is_it = |other: &Source| other.identity() == source.identity();
        let reattached = reattached_providers(inputs)?;
        let supply = if source == Source::built_in() {
            Supply::BuiltIn
        } else if reattached.iter().any(is_it) {
            Supply::Reattached
        } else {
            Supply::ManagedByTerraform
        };
        let lock_file = providers::read_lock_file(&module.folder)?;
        let pin = lock_file.pins.iter().find(|(it, _)| is_it(it));
        Ok(Self {
            name: name.to_owned(),
            place,
            source: Source {
                host: source.host.or_else(|| Some(TERRAFORM_HOST.to_owned())),
                ..source
            },
            supply,
            pinned: pin.map(|(_, version)| version.clone()),
            attributes: evaluate(block.body.members(), evaluator)?,
        })
    }

    fn provider(&self, recorded: Option<&StoreProvider>) -> Result<StoreProvider> {
        let recorded = recorded.filter(|it| it.source.identity() == self.source.identity());
        // An override is in the tool's own settings, which upstate does not read.
        let supply = match (self.supply, recorded.map(|it| it.supply)) {
            (Supply::ManagedByTerraform, Some(Supply::DevOverride)) => Supply::DevOverride,
            (supply, _) => supply,
        };
        let is_managed = supply == Supply::ManagedByTerraform;
        if is_managed && self.pinned.is_none() && recorded.is_some_and(|it| it.version.is_some()) {
            let error = Error::config(format!("{LOCK_FILE} has no release of {}", self.source));
            return Err(error.at(&self.place).hint("restore it, or run `init`"));
        }
        let version = if is_managed { self.pinned.clone() } else { None };
        let settings =
            convert(&self.attributes, Schema::default(), recorded.map(|it| &it.settings))?;
        Ok(StoreProvider { source: self.source.clone(), version, supply, settings })
    }
}

/// The providers that the tool would not start, since they are running already.
fn reattached_providers(inputs: &Inputs) -> Result<Vec<Source>> {
    let Some(text) = inputs.variable("TF_REATTACH_PROVIDERS") else { return Ok(Vec::new()) };
    let Ok(Json::Object(by_source)) = serde_json::from_str(text) else {
        return Err(Error::usage("TF_REATTACH_PROVIDERS is not a JSON object").hint("correct it"));
    };
    Ok(by_source.keys().filter_map(|source| parse_source(source).ok()).collect())
}

fn evaluate<'a>(
    members: impl Iterator<Item = (&'a str, &'a SyntaxNode)>,
    evaluator: &Evaluator<'_>,
) -> Result<GivenAttributes> {
    let mut attributes = GivenAttributes::new();
    for (name, node) in members {
        let (mut is_sensitive, place) = (false, &node.place);
        let value = evaluator.value(node)?.bare(&mut is_sensitive);
        if is_sensitive {
            let problem =
                format!("`{name}` comes from a sensitive or ephemeral value, which `init` refuses");
            let remedy = "give it by -backend-config or the backend's environment variable";
            return Err(Error::config(problem).at(place).hint(remedy));
        }
        if attributes.insert(name.to_owned(), (value, Some(place.clone()))).is_some() {
            return Err(Error::config(format!("`{name}` is given twice"))
                .at(place)
                .hint("remove one"));
        }
    }
    Ok(attributes)
}

fn convert(
    attributes: &GivenAttributes,
    schema: Schema,
    recorded: Option<&AttributeValues>,
) -> Result<AttributeValues> {
    // A nested block that is left out is recorded as an empty list.
    let absent = recorded.into_iter().flatten().filter(|(name, value)| {
        value.as_array().is_some_and(Vec::is_empty)
            && schema.type_of(name, None) == AttributeType::Unknown
    });
    let mut settings: AttributeValues =
        absent.map(|(name, _)| (name.clone(), Json::Array(Vec::new()))).collect();
    for (name, (value, place)) in attributes {
        let value = schema.convert(name, value, recorded.and_then(|recorded| recorded.get(name)));
        let value = value.map_err(|error| error.about(&subject(name, place.as_ref())))?;
        settings.insert(name.clone(), value);
    }
    Ok(settings)
}

fn subject(name: &str, place: Option<&FileLine>) -> String {
    place.map_or_else(|| format!("-backend-config `{name}`"), |place| format!("{place}: `{name}`"))
}
