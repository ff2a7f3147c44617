//! The files that `generate` blocks write into a unit's module.

use std::collections::BTreeMap;
use std::rc::Rc;

use hcl_edit::expr::Expression;

use super::unit::{Scope, Unit};
use crate::config::eval::{Demand, EvalError, Evaluated, Value};
use crate::config::syntax::{ConfigFile, NodeKind, SyntaxNode};
use crate::error::Result;
use crate::system::cleaned;

/// Where a file is generated.
pub(crate) struct Destination {
    /// From the folder in which the tool runs.
    pub(crate) path: String,
    /// Whether a file that is there already stays.
    pub(crate) yields: bool,
}

/// A `generate` block that is in force. Its contents are evaluated when they are asked for.
pub(crate) struct GeneratedFile<'a> {
    pub(crate) destination: Destination,
    block: Block<'a>,
}

#[derive(Clone, Copy)]
struct Block<'a> {
    scope: Scope<'a>,
    /// The block's body, or the attribute `generate` whose member it is.
    node: &'a SyntaxNode,
    is_member: bool,
}

impl Destination {
    /// `settings` are those of a `generate` block, or of `remote_state`'s attribute.
    pub(super) fn of(settings: &Value) -> Evaluated<Self> {
        let text = |name: &str| settings.members()?.get(name).unwrap_or(&Value::Null).string();
        let path = cleaned(text("path")?.as_ref()).to_string_lossy().into_owned();
        Ok(Self { path, yields: text("if_exists")? == "skip" })
    }
}

impl Unit {
    /// By the blocks' names.
    pub(crate) fn generated_files(&self) -> Result<BTreeMap<String, GeneratedFile<'_>>> {
        let mut files = BTreeMap::new();
        for (name, block) in self.scope().generate_blocks()? {
            let settings = block.settings(&name, &Demand::all_but(&["contents"]))?;
            let at_block = |error: EvalError| error.at(&block.node.place);
            let disable = settings.clone().into_member("disable").map_err(at_block)?;
            if !disable.map_or(Ok(false), |it| it.bool()).map_err(at_block)? {
                let destination = Destination::of(&settings).map_err(at_block)?;
                files.insert(name, GeneratedFile { destination, block });
            }
        }
        Ok(files)
    }
}

impl<'a> Scope<'a> {
    fn generate_blocks(self) -> Evaluated<BTreeMap<String, Block<'a>>> {
        let mut blocks = BTreeMap::new();
        for scope in self.layers().rev() {
            let tree = &scope.file().tree;
            if let Some(node) = tree.member("generate").filter(|node| node.is_attribute()) {
                let all = scope.evaluate(node, &Demand::WHOLE)?;
                for name in all.members().map_err(|error| error.at(&node.place))?.keys() {
                    blocks.insert(name.clone(), Block { scope, node, is_member: true });
                }
                continue;
            }
            for found in tree.blocks("generate", 1)? {
                let block = Block { scope, node: found.body, is_member: false };
                blocks.insert(found.labels[0].to_owned(), block);
            }
        }
        Ok(blocks)
    }

    pub(super) fn generate_blocks_as_value(self, demand: &Demand) -> Evaluated {
        let mut members = BTreeMap::new();
        for (name, block) in self.generate_blocks()? {
            if let Some(demand) = demand.of_member(&name) {
                let settings = block.settings(&name, &demand)?;
                members.insert(name, settings);
            }
        }
        Ok(Value::Map(members))
    }
}

impl Block<'_> {
    fn settings(self, name: &str, demand: &Demand) -> Evaluated {
        if self.is_member {
            return Ok(self.scope.field(self.node, name, demand)?.unwrap_or(Value::Null));
        }
        self.scope.evaluate(self.node, demand)
    }
}

impl GeneratedFile<'_> {
    /// Whether its contents may have one of these words, as far as their template shows.
    pub(crate) fn may_mention(&self, words: &[&str]) -> bool {
        let Some(node) = self.block.node.member("contents") else { return true };
        let NodeKind::Expression(expression) = &node.kind else { return true };
        let mentions = |text: &str| {
            let mut found = text.split(|it: char| !it.is_alphanumeric() && it != '_');
            found.any(|word| words.contains(&word))
        };
        let template = match &**expression {
            Expression::HeredocTemplate(heredoc) => &heredoc.template,
            Expression::StringTemplate(template) => template,
            Expression::String(text) => return mentions(text),
            _ => return true,
        };
        // An interpolation at the start of a line may give whole blocks.
        let mut starts_line = true;
        template.iter().any(|element| match element.as_literal() {
            Some(text) => {
                starts_line = text.trim_end_matches([' ', '\t']).ends_with('\n');
                mentions(text)
            }
            None => starts_line || element.is_directive(),
        })
    }

    /// It is named after the file that has the block, and a heredoc keeps its lines there.
    pub(crate) fn contents(&self, name: &str) -> Result<Rc<ConfigFile>> {
        let node = self.block.node.member("contents").unwrap_or(self.block.node);
        let settings = self.block.settings(name, &Demand::WHOLE.under(&["contents"]))?;
        let text = settings.into_member("contents").and_then(|it| it.unwrap_or("".into()).string());
        let text = text.map_err(|error| error.at(&node.place))?;
        let is_heredoc = matches!(&node.kind, NodeKind::Expression(it) if it.is_heredoc_template());
        let above = "\n".repeat(node.place.line() - usize::from(!is_heredoc));
        let is_json = self.destination.path.ends_with(".json");
        Ok(ConfigFile::new(node.place.file().name.clone(), above + &text, is_json))
    }
}
