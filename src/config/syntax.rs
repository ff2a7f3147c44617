//! One tree for HCL's native and JSON syntaxes, in which every part knows its file and line.
//!
//! JSON does not tell blocks from attributes, so whoever reads a body says which it expects.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt;
use std::path::Path;
use std::rc::Rc;

use hcl_edit::Span;
use hcl_edit::expr::Expression;
use hcl_edit::structure::{Body, Structure};

use super::files;
use super::hcl::{self, Parsed};
use crate::error::{Error, Result};
use crate::state::StateError;
use crate::state::json::Raw;

/// A text, and what to call it in a message.
pub(crate) struct ConfigFile {
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) is_json: bool,
    line_starts: OnceCell<Vec<usize>>,
}

/// Where something was written. Its line is counted only if a message shows it.
#[derive(Clone)]
pub(crate) struct FileLine {
    file: Rc<ConfigFile>,
    offset: usize,
}

pub(crate) struct SyntaxNode {
    pub(crate) place: FileLine,
    pub(crate) kind: NodeKind,
}

pub(crate) enum NodeKind {
    Expression(Box<Expression>),
    /// A native block's label, and the rest of the block.
    Label(String, Box<SyntaxNode>),
    /// A native body, or a JSON object.
    Body(Vec<(String, SyntaxNode)>),
    JsonArray(Vec<SyntaxNode>),
    JsonScalar(serde_json::Value),
}

pub(crate) struct HclBlock<'a> {
    pub(crate) labels: Vec<&'a str>,
    pub(crate) body: &'a SyntaxNode,
}

impl ConfigFile {
    pub(crate) fn new(name: String, text: String, is_json: bool) -> Rc<Self> {
        Rc::new(Self { name, text, is_json, line_starts: OnceCell::new() })
    }

    /// `None` if there is no such file.
    pub(crate) fn read(path: &Path) -> Result<Option<Rc<Self>>> {
        let is_json = path.extension().is_some_and(|extension| extension == "json");
        let name = path.strip_prefix(".").unwrap_or(path).display().to_string();
        Ok(files::read_text(path)?.map(|text| Self::new(name, text, is_json)))
    }

    pub(crate) fn parse(self: &Rc<Self>) -> Result<SyntaxNode> {
        let root = if self.is_json { self.parse_json() } else { self.parse_native() };
        root.map_err(|error| error.at(&self.name))
    }

    fn parse_native(self: &Rc<Self>) -> Result<SyntaxNode> {
        let Parsed { tree, text } = hcl::parse(&self.text, hcl_edit::parser::parse_body)?;
        let file = match text {
            Cow::Borrowed(_) => Rc::clone(self),
            Cow::Owned(text) => Self::new(self.name.clone(), text, false),
        };
        Ok(file.native(tree, 0))
    }

    fn parse_json(self: &Rc<Self>) -> Result<SyntaxNode> {
        match Raw::parse(&self.text).and_then(|root| self.json(root)) {
            Ok(node @ SyntaxNode { kind: NodeKind::Body(_), .. }) => Ok(node),
            Err(StateError::Syntax { line, .. } | StateError::Malformed { line, .. }) => {
                let error = Error::config("not valid JSON").at(format!("line {line}"));
                Err(error.hint("look for a comment or a stray comma"))
            }
            Err(StateError::TooLarge { limit }) => {
                Err(Error::config(format!("it is {limit}")).hint("flatten it"))
            }
            _ => Err(Error::config("expected a JSON object").at("line 1").hint("correct it")),
        }
    }

    fn node(self: &Rc<Self>, offset: usize, kind: NodeKind) -> SyntaxNode {
        SyntaxNode { place: FileLine { file: Rc::clone(self), offset }, kind }
    }

    fn native(self: &Rc<Self>, body: Body, offset: usize) -> SyntaxNode {
        let members = body.into_iter().map(|structure| {
            let offset = structure.span().map_or(offset, |span| span.start);
            match structure {
                Structure::Attribute(it) => {
                    let name = it.key.as_str().to_owned();
                    (name, self.node(offset, NodeKind::Expression(Box::new(it.value))))
                }
                Structure::Block(it) => {
                    // No block has more than two labels, and a third is enough to refuse one.
                    let labels = it.labels.iter().take(3).rev();
                    let block = labels.fold(self.native(it.body, offset), |rest, label| {
                        self.node(
                            offset,
                            NodeKind::Label(label.as_str().to_owned(), Box::new(rest)),
                        )
                    });
                    (it.ident.as_str().to_owned(), block)
                }
            }
        });
        self.node(offset, NodeKind::Body(members.collect()))
    }

    fn json(self: &Rc<Self>, raw: Raw<'_>) -> Result<SyntaxNode, StateError> {
        let kind = if raw.is_object() {
            let members = raw.object()?.members.into_iter();
            let members = members.map(|it| Ok((it.name.into_owned(), self.json(it.value)?)));
            NodeKind::Body(members.collect::<Result<_, StateError>>()?)
        } else if raw.is_array() {
            let items = raw.array()?.into_iter().map(|item| self.json(item));
            NodeKind::JsonArray(items.collect::<Result<_, _>>()?)
        } else {
            NodeKind::JsonScalar(raw.value()?)
        };
        Ok(self.node(raw.range().start, kind))
    }
}

impl FileLine {
    pub(crate) fn file(&self) -> &ConfigFile {
        &self.file
    }

    /// Counted from 1.
    pub(crate) fn line(&self) -> usize {
        self.line_starts().partition_point(|start| *start <= self.offset)
    }

    pub(crate) fn whole_line(&self) -> &str {
        let (starts, line) = (self.line_starts(), self.line());
        &self.file.text[starts[line - 1]..starts.get(line).copied().unwrap_or(self.file.text.len())]
    }

    /// The place of a part of the native attribute that is here.
    pub(crate) fn narrowed_to(&self, part: &impl Span) -> Self {
        let start = part.span().filter(|_| !self.file.is_json).map_or(0, |span| span.start);
        Self { file: Rc::clone(&self.file), offset: self.offset.max(start) }
    }

    /// How a part of the native attribute that is here was written.
    pub(crate) fn text_of(&self, part: &impl Span) -> Option<&str> {
        self.file.text.get(part.span().filter(|span| span.start >= self.offset)?)
    }

    fn line_starts(&self) -> &[usize] {
        self.file.line_starts.get_or_init(|| {
            let ends = self.file.text.match_indices('\n').map(|(end, _)| end + 1);
            std::iter::once(0).chain(ends).collect()
        })
    }
}

impl fmt::Display for FileLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: line {}", self.file.name, self.line())
    }
}

impl SyntaxNode {
    pub(crate) fn is_json(&self) -> bool {
        self.place.file.is_json
    }

    /// Whether it is surely no block.
    pub(crate) fn is_attribute(&self) -> bool {
        matches!(self.kind, NodeKind::Expression(_) | NodeKind::JsonScalar(_))
    }

    /// A body's attributes and blocks, without JSON's comments.
    pub(crate) fn members(&self) -> impl DoubleEndedIterator<Item = (&str, &Self)> {
        let members = if let NodeKind::Body(members) = &self.kind { &members[..] } else { &[] };
        members.iter().map(|(name, node)| (name.as_str(), node)).filter(|(name, _)| *name != "//")
    }

    pub(crate) fn member(&self, name: &str) -> Option<&Self> {
        self.members().rfind(|(found, _)| *found == name).map(|(_, node)| node)
    }

    /// The blocks of one kind in this body, each of which must have so many labels.
    pub(crate) fn blocks(&self, kind: &str, labels: usize) -> Result<Vec<HclBlock<'_>>> {
        let mut blocks = Vec::new();
        for (_, node) in self.members().filter(|(name, _)| *name == kind) {
            blocks.extend(node.as_blocks(labels).map_err(|place| {
                let labels = " \"LABEL\"".repeat(labels);
                Error::config(format!("`{kind}` is not a block of the form {kind}{labels} {{ }}"))
                    .at(place)
                    .hint("correct it")
            })?);
        }
        Ok(blocks)
    }

    /// The blocks that this member of a body stands for, or the place of what is no such block.
    pub(crate) fn as_blocks(&self, labels: usize) -> Result<Vec<HclBlock<'_>>, &FileLine> {
        let mut blocks = Vec::new();
        self.descend(labels, Vec::new(), &mut blocks).map(|()| blocks)
    }

    fn descend<'a>(
        &'a self,
        wanted: usize,
        labels: Vec<&'a str>,
        blocks: &mut Vec<HclBlock<'a>>,
    ) -> Result<(), &'a FileLine> {
        let and = |label: &'a str| [&labels[..], &[label]].concat();
        match &self.kind {
            NodeKind::Body(_) if labels.len() == wanted => {
                blocks.push(HclBlock { labels, body: self })
            }
            NodeKind::Label(label, rest) if labels.len() < wanted => {
                rest.descend(wanted, and(label), blocks)?;
            }
            NodeKind::Body(_) if self.is_json() => {
                for (label, rest) in self.members() {
                    rest.descend(wanted, and(label), blocks)?;
                }
            }
            NodeKind::JsonArray(items) => {
                for item in items {
                    item.descend(wanted, labels.clone(), blocks)?;
                }
            }
            NodeKind::JsonScalar(serde_json::Value::Null) => {}
            _ => return Err(&self.place),
        }
        Ok(())
    }

    /// The string that this is, if it takes no evaluating.
    pub(crate) fn literal(&self) -> Option<&str> {
        match &self.kind {
            NodeKind::Expression(expression) => expression.as_str(),
            NodeKind::JsonScalar(value) => value.as_str(),
            _ => None,
        }
    }
}
