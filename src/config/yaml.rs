//! A YAML document, with its scalars as they were written: `1.10` stays `1.10`.
//!
//! The library's own loader would make that a number, copy what each alias stands for, and recurse.
//! So its parser's events are gathered into a flat list of nodes, in which an alias is an index.
//! Time and memory are then linear in the text, whatever its aliases and its depth.

use std::collections::{HashMap, HashSet};

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

use crate::error::{Error, Result};
use crate::text;

/// The first document of a file. Its root is the first node.
pub(crate) struct YamlDocument {
    nodes: Vec<YamlNode>,
    /// Nothing follows it, and nothing in it was changed for the parser.
    is_verbatim: bool,
}

struct YamlNode {
    line: usize,
    content: Content,
}

/// Children are indexes of nodes.
pub(super) enum Content {
    Null,
    Scalar(String, Spelling),
    Sequence(Vec<usize>),
    /// Keys and values by turns.
    Mapping(Vec<usize>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spelling {
    Plain,
    Quoted,
    /// After `|` or `>`.
    Block,
    Tagged,
}

impl YamlDocument {
    /// An error names the top-level key that it is under only if that is one of `known_keys`,
    /// since in a broken file anything may be taken for a key.
    pub(crate) fn parse(text: &str, known_keys: &[&str]) -> Result<Self> {
        // The parser would take it for the end of the file.
        if let Some(offset) = text.find('\0') {
            return Err(not_yaml(text::line_at(text.as_bytes(), offset), None));
        }
        // The parser refuses a tab before a value, which YAML allows. No name or URL holds one.
        let mut document = Self { nodes: Vec::new(), is_verbatim: !text.contains(":\t") };
        let text = text.replace(":\t", ": ");
        let mut anchors = HashMap::new();
        let mut open_collections = Vec::new();
        let mut parser = Parser::new_from_str(&text);
        loop {
            // The parser's own error is not kept as the source, since it may quote the text.
            let (event, mark) = parser.next_token().map_err(|error| {
                let line = error.marker().line();
                let key = document.key_being_read(open_collections.len());
                let key = key.filter(|key| known_keys.contains(key));
                slip_near(&text, line).unwrap_or_else(|| not_yaml(line, key))
            })?;
            let (content, anchor) = match event {
                Event::Nothing | Event::StreamStart | Event::DocumentStart => continue,
                Event::StreamEnd => return Ok(document),
                Event::DocumentEnd => {
                    document.is_verbatim &=
                        matches!(parser.next_token(), Ok((Event::StreamEnd, _)));
                    return Ok(document);
                }
                Event::SequenceEnd | Event::MappingEnd => {
                    open_collections.pop();
                    continue;
                }
                Event::Alias(anchor) => {
                    let node = anchors.get(&anchor).ok_or_else(|| not_yaml(mark.line(), None))?;
                    document.add_child(open_collections.last(), *node);
                    continue;
                }
                Event::Scalar(text, TScalarStyle::Plain, anchor, None) if is_null(&text) => {
                    (Content::Null, anchor)
                }
                Event::Scalar(text, style, anchor, tag) => {
                    let spelling = match style {
                        _ if tag.is_some() => Spelling::Tagged,
                        TScalarStyle::Plain => Spelling::Plain,
                        TScalarStyle::Literal | TScalarStyle::Folded => Spelling::Block,
                        TScalarStyle::SingleQuoted | TScalarStyle::DoubleQuoted => Spelling::Quoted,
                    };
                    (Content::Scalar(text, spelling), anchor)
                }
                Event::SequenceStart(anchor, _) => (Content::Sequence(Vec::new()), anchor),
                Event::MappingStart(anchor, _) => (Content::Mapping(Vec::new()), anchor),
            };
            let node = document.nodes.len();
            document.add_child(open_collections.last(), node);
            // A node without an anchor has the number 0, which no alias has.
            anchors.insert(anchor, node);
            if matches!(content, Content::Sequence(_) | Content::Mapping(_)) {
                open_collections.push(node);
            }
            document.nodes.push(YamlNode { line: mark.line(), content });
        }
    }

    /// Whether it has a root, and stands for exactly the text that was parsed.
    pub(super) fn is_whole_text(&self) -> bool {
        self.is_verbatim && !self.nodes.is_empty()
    }

    pub(super) fn content(&self, node: usize) -> &Content {
        &self.nodes[node].content
    }

    fn add_child(&mut self, parent: Option<&usize>, child: usize) {
        if let Some(&parent) = parent
            && let Content::Sequence(children) | Content::Mapping(children) =
                &mut self.nodes[parent].content
        {
            children.push(child);
        }
    }

    /// The top-level key whose value is unfinished, while `depth` collections are open.
    fn key_being_read(&self, depth: usize) -> Option<&str> {
        let Content::Mapping(children) = &self.nodes.first()?.content else { return None };
        match children.chunks(2).next_back()? {
            [key] => self.scalar(*key),
            [key, _] if depth > 1 => self.scalar(*key),
            _ => None,
        }
    }

    /// The scalar under `keys`, each nested in the one before. `None` if it is missing or null.
    pub(crate) fn string(&self, keys: &[&str]) -> Result<Option<&str>> {
        if self.nodes.is_empty() {
            return Ok(None);
        }
        let mut node = 0;
        for (index, key) in keys.iter().enumerate() {
            let Some(value) = self.member(node, key)? else { return Ok(None) };
            let YamlNode { line, content } = &self.nodes[value];
            let is_last = index + 1 == keys.len();
            match content {
                Content::Null => return Ok(None),
                Content::Scalar(text, _) if is_last => return Ok(Some(text)),
                Content::Mapping(_) if !is_last => node = value,
                _ => {
                    let wanted = if is_last { "a string" } else { "a mapping" };
                    let error = Error::config(format!("`{key}` is not {wanted}"));
                    return Err(error.at(format!("line {line}")).hint("correct it"));
                }
            }
        }
        Ok(None)
    }

    /// A mapping's own entry wins over those that `<<` merges into it, and of those the first.
    fn member(&self, mapping: usize, key: &str) -> Result<Option<usize>> {
        let mut pending = vec![mapping];
        let mut searched = HashSet::new();
        while let Some(node) = pending.pop() {
            if !searched.insert(node) {
                continue;
            }
            match &self.nodes[node].content {
                Content::Mapping(children) => {
                    if let Some(value) = self.own_member(children, key)? {
                        return Ok(Some(value));
                    }
                    pending.extend(self.own_member(children, "<<")?);
                }
                Content::Sequence(merged) if node != mapping => pending.extend(merged.iter().rev()),
                _ => {}
            }
        }
        Ok(None)
    }

    fn own_member(&self, children: &[usize], key: &str) -> Result<Option<usize>> {
        let (entries, _) = children.as_chunks();
        let mut entries = entries.iter().filter(|[name, _]| self.scalar(*name) == Some(key));
        let first = entries.next();
        if let Some([second, _]) = entries.next() {
            let error = Error::config(format!("`{key}` is given twice"));
            return Err(error.at(format!("line {}", self.nodes[*second].line)).hint("remove one"));
        }
        Ok(first.map(|[_, value]| *value))
    }

    fn scalar(&self, node: usize) -> Option<&str> {
        match &self.nodes[node].content {
            Content::Scalar(text, _) => Some(text),
            _ => None,
        }
    }
}

pub(super) fn is_null(plain: &str) -> bool {
    matches!(plain, "" | "~" | "null" | "Null" | "NULL")
}

/// What pasting left on the line where the parser stopped, or on the one before: after a key with
/// no plain space, the parser reads on into the next line.
fn slip_near(text: &str, line: usize) -> Option<Error> {
    let lines = (1..).zip(text.lines().flat_map(|line| line.split('\r')));
    let mut near = lines.skip(line.saturating_sub(2)).take(2);
    near.find_map(|(number, line)| {
        Some(Error::config(text::slip_at(line, 0)?).at(format!("line {number}")))
    })
}

fn not_yaml(line: usize, key: Option<&str>) -> Error {
    let mut error = Error::config("not valid YAML");
    if let Some(key) = key {
        error = error.at(format!("upstate cannot read `{key}`"));
    }
    error.at(format!("line {line}")).hint("check its indentation, quotes, brackets and aliases")
}
