//! The settings of OpenTofu's state encryption: the `encryption` block, then `TF_ENCRYPTION`.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use super::directory::Directory;
use super::inputs::Inputs;
use super::root_module::module_with_encryption;
use crate::config::terraform::{Module, at_most_one};
use crate::config::{ConfigFile, Evaluator, SyntaxNode, Type, Value};
use crate::error::{Error, Result};
use crate::state::terraform::encryption::{Encryption, Method};

const VARIABLE: &str = "TF_ENCRYPTION";
/// Each key provider in a chain is one more derivation.
const MAX_CHAIN: usize = 8;

impl Directory {
    /// `None` if nothing configures encryption. This reads files: ask only for an encrypted state.
    pub(crate) fn encryption(&self, inputs: &Inputs) -> Result<Option<Encryption>> {
        read(Some(&module_with_encryption(&self.path, inputs)?), inputs)
    }
}

impl Inputs {
    /// From `TF_ENCRYPTION` alone, for a state that has no working directory.
    pub(crate) fn encryption(&self) -> Result<Option<Encryption>> {
        read(None, self)
    }
}

fn read(module: Option<&Module>, inputs: &Inputs) -> Result<Option<Encryption>> {
    let in_module = match module {
        Some(module) => module.settings("encryption", 0)?,
        None => Vec::new(),
    };
    at_most_one("encryption block", &in_module)?;
    let in_environment = parse_variable(inputs)?;
    if in_module.is_empty() && in_environment.is_none() {
        return Ok(None);
    }
    let dialect = inputs.dialect(module);
    let mut blocks = EncryptionBlocks {
        evaluator: Evaluator::new(&dialect),
        blocks_by_address: BTreeMap::new(),
        states: Vec::new(),
    };
    for layer in in_module.iter().map(|it| it.block.body).chain(&in_environment) {
        blocks.merge(layer)?;
    }
    Ok(Some(Encryption::new(blocks.methods()?)))
}

/// `None` if the variable is unset or blank.
fn parse_variable(inputs: &Inputs) -> Result<Option<SyntaxNode>> {
    let text = inputs.variable(VARIABLE).unwrap_or_default().trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Ok(None);
    }
    let is_json = text.trim_start().starts_with('{');
    let file = ConfigFile::new(VARIABLE.to_owned(), text.to_owned(), is_json);
    file.parse().map(Some)
}

/// The `key_provider` or `method` keyword, the type and the name.
type BlockAddress<'a> = [&'a str; 3];

/// Blocks with one address are merged, attribute by attribute.
struct EncryptionBlocks<'a> {
    evaluator: Evaluator<'a>,
    blocks_by_address: BTreeMap<BlockAddress<'a>, Vec<&'a SyntaxNode>>,
    states: Vec<&'a SyntaxNode>,
}

fn latest<'a>(bodies: &[&'a SyntaxNode], name: &str) -> Option<&'a SyntaxNode> {
    bodies.iter().rev().find_map(|body| body.member(name))
}

impl<'a> EncryptionBlocks<'a> {
    fn merge(&mut self, layer: &'a SyntaxNode) -> Result<()> {
        for keyword in ["key_provider", "method"] {
            for block in layer.blocks(keyword, 2)? {
                let address = [keyword, block.labels[0], block.labels[1]];
                self.blocks_by_address.entry(address).or_default().push(block.body);
            }
        }
        self.states.extend(layer.blocks("state", 0)?.iter().map(|block| block.body));
        Ok(())
    }

    /// The method for states, then each fallback.
    fn methods(&self) -> Result<Vec<Method>> {
        let (mut methods, mut targets) = (Vec::new(), self.states.clone());
        while !targets.is_empty() {
            if let Some(reference) = latest(&targets, "method") {
                // Another method may open the state, so this is no error yet.
                let unusable = |error: Error| Method::Unusable(error.to_string());
                methods.push(self.method(reference).unwrap_or_else(unusable));
            }
            let holder = targets.iter().rfind(|target| target.member("fallback").is_some());
            let fallbacks = holder.map(|target| target.blocks("fallback", 0)).transpose()?;
            targets = fallbacks.iter().flatten().map(|block| block.body).collect();
        }
        Ok(methods)
    }

    fn method(&self, reference: &SyntaxNode) -> Result<Method> {
        let (address, bodies) = self.follow(reference, "method")?;
        let place = &bodies[0].place;
        match address[1] {
            "unencrypted" => return Ok(Method::Unencrypted),
            "aes_gcm" => {}
            other => {
                return Err(
                    Error::config(format!("upstate has the method aes_gcm, not {other}")).at(place)
                );
            }
        }
        let mut link =
            latest(bodies, "keys").ok_or_else(|| Error::config("`keys` is missing").at(place))?;
        let aad = match latest(bodies, "aad") {
            Some(node) => self.aad(node)?,
            None => Vec::new(),
        };
        let mut chain = Vec::new();
        while chain.len() < MAX_CHAIN {
            let (address, bodies) = self.follow(link, "key_provider")?;
            let (place, kind) = (&bodies[0].place, address[1]);
            if kind != "pbkdf2" {
                let problem = format!("upstate has the key provider pbkdf2, not {kind}");
                return Err(Error::config(problem).at(place));
            }
            // OpenTofu takes the alias from the first block only.
            let alias = self.text(bodies[0].member("encrypted_metadata_alias"))?;
            chain.insert(0, alias.unwrap_or_else(|| address.join(".")));
            if let Some(passphrase) = self.text(latest(bodies, "passphrase"))? {
                return Ok(Method::AesGcm { passphrase, chain, aad });
            }
            link = latest(bodies, "chain")
                .ok_or_else(|| Error::config("no `passphrase` is set").at(place))?;
        }
        let problem = format!("its chain has a cycle, or more than {MAX_CHAIN} key providers");
        Err(Error::config(problem).at(place))
    }

    fn aad(&self, node: &SyntaxNode) -> Result<Vec<u8>> {
        let numbers = self.value(node, &Type::List(Box::new(Type::Number)))?.to_json();
        match serde_json::from_value::<Option<Vec<u8>>>(numbers) {
            Ok(bytes) => Ok(bytes.unwrap_or_default()),
            Err(_) => Err(Error::config("`aad` is not a list of bytes").at(&node.place)),
        }
    }

    /// The block that an attribute refers to. Each reference evaluates to its own address, which is
    /// also how JSON may write it.
    fn follow(
        &self,
        node: &SyntaxNode,
        keyword: &str,
    ) -> Result<(BlockAddress<'a>, &[&'a SyntaxNode])> {
        let blocks = || self.blocks_by_address.iter().filter(|(address, _)| address[0] == keyword);
        let mut kinds = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (address @ [_, kind, name], _) in blocks() {
            kinds
                .entry(kind.to_string())
                .or_default()
                .insert(name.to_string(), address.join(".").into());
        }
        let kinds = kinds.into_iter().map(|(kind, names)| (kind, Value::Map(names)));
        let names = vec![(keyword.to_owned(), Value::Map(kinds.collect()))];
        let wanted = self.evaluator.binding(names, || self.text(Some(node)))?;
        let found = blocks().find(|(address, _)| Some(address.join(".")) == wanted);
        let found = found.map(|(address, bodies)| (*address, &bodies[..]));
        found.ok_or_else(|| Error::config(format!("this names no {keyword} block")).at(&node.place))
    }

    /// A sensitive variable is welcome here.
    fn value(&self, node: &SyntaxNode, wanted: &Type) -> Result<Value> {
        let value = wanted.convert(&self.evaluator.value(node)?.bare(&mut false));
        value.map_err(|error| error.about(&node.place.to_string()).into())
    }

    /// A string, unless it is unset or empty.
    fn text(&self, node: Option<&SyntaxNode>) -> Result<Option<String>> {
        let Some(node) = node else { return Ok(None) };
        match self.value(node, &Type::String)? {
            Value::String(text) if !text.is_empty() => Ok(Some(text)),
            _ => Ok(None),
        }
    }
}
