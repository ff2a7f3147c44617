//! A block's arguments and nested blocks, against its schema.

use std::collections::HashMap;

use super::fault::Fault;
use super::finding::{Finding, Severity};
use super::literal::Literal;
use super::remedies::Use;
use super::subject::Subject;
use crate::config::terraform::{Members, MergedBlock};
use crate::config::{FileLine, NodeKind, SyntaxNode};
use crate::engine::catalogue::join;
use crate::engine::release_schema::{BodyId, Member, Role, TypeSchema, ValueType};

const OF_RESOURCES: [&str; 7] =
    ["connection", "count", "depends_on", "for_each", "lifecycle", "provider", "provisioner"];
const OF_PROVIDERS: [&str; 3] = ["alias", "for_each", "version"];
/// The block that holds those of a provider's arguments that are named like a meta-argument.
const ESCAPE: &str = "_";

pub(super) fn check(block: &MergedBlock<'_>, subject: &Subject, of: TypeSchema) -> Vec<Finding> {
    let merged = for_the_provider(block.members.iter().copied(), subject);
    // An empty provider block only declares a name, and its caller gives the settings.
    if subject.of_type.is_none() && merged.is_empty() {
        return Vec::new();
    }
    let (takes_blocks, is_overridden) = (!of.strict_syntax, block.is_overridden);
    let mut checker = Checker { subject, takes_blocks, is_overridden, findings: Vec::new() };
    checker.body(&merged, of.body, "", block.place);
    if is_overridden {
        checker.original(
            &for_the_provider(block.original.members(), subject),
            of.body,
            block.place,
        );
    }
    checker.findings
}

/// Without the meta-arguments.
fn for_the_provider<'a>(
    members: impl Iterator<Item = (&'a str, &'a SyntaxNode)>,
    subject: &Subject,
) -> Members<'a> {
    let meta: &[&str] = if subject.of_type.is_some() { &OF_RESOURCES } else { &OF_PROVIDERS };
    let mut own = Members::new();
    for (name, node) in members {
        if name == ESCAPE {
            own.extend(node.members());
        } else if !meta.contains(&name) {
            own.push((name, node));
        }
    }
    own
}

struct Checker<'s> {
    subject: &'s Subject,
    /// Whether blocks may stand for an argument that is a list or set of objects.
    takes_blocks: bool,
    /// The tools then ignore the unknown names at its top.
    is_overridden: bool,
    findings: Vec<Finding>,
}

/// How often a body sets one name.
#[derive(Default)]
struct Tally {
    blocks: usize,
    /// It is an argument or a `dynamic` block, so its items cannot be counted.
    is_open: bool,
}

/// A member of a schema, at its path.
#[derive(Clone, Copy)]
struct Described<'a> {
    member: &'a Member,
    path: &'a str,
}

impl<'s> Checker<'s> {
    fn report(&mut self, fault: Fault<'_>, path: &str, place: &FileLine) {
        let mut finding = fault.finding(self.subject, path).at(place);
        // A provider may take a setting from the environment.
        if self.subject.of_type.is_none() && matches!(fault, Fault::ArgumentMissing) {
            finding.severity = Severity::Warning;
        }
        self.findings.push(finding);
    }

    fn body(&mut self, members: &Members<'_>, body: BodyId, outer: &str, place: &FileLine) {
        let mut tallies = HashMap::<&str, Tally>::new();
        for &(name, node) in members {
            if let Some(blocks) = node.as_blocks(1).ok().filter(|_| name == "dynamic") {
                for block in blocks {
                    tallies.entry(block.labels[0]).or_default().is_open = true;
                    self.dynamic(block.labels[0], block.body, body, outer);
                }
                continue;
            }
            let path = &join(outer, name);
            if let Some(member) = self.look_up(body, name, path, &node.place) {
                self.member(node, Described { member, path }, tallies.entry(name).or_default());
            }
        }
        for (name, member) in self.subject.schema().body(body) {
            let tally = tallies.get(name.as_str());
            if let Some(fault) = miscount(member.role, tally.unwrap_or(&Tally::default())) {
                self.report(fault, &join(outer, name), place);
            }
        }
    }

    /// The tools read a block by its schema before they override it, so it must have the required
    /// arguments itself.
    fn original(&mut self, members: &Members<'_>, body: BodyId, place: &FileLine) {
        let described = self.subject.schema().body(body);
        // One that takes blocks may be set by a `dynamic` one.
        for (name, member) in described.iter().filter(|(_, it)| it.of.inner_body().is_none()) {
            if member.role == Role::Required && !members.iter().any(|(given, _)| given == name) {
                self.report(Fault::ArgumentMissing, name, place);
            }
        }
    }

    fn dynamic(&mut self, name: &str, block: &SyntaxNode, body: BodyId, outer: &str) {
        let path = &join(outer, name);
        let Some(member) = self.look_up(body, name, path, &block.place) else { return };
        let described = Described { member, path };
        if let Some(inner) = self.body_of_blocks(described, &block.place) {
            for content in block.blocks("content", 0).unwrap_or_default() {
                self.body(&content.body.members().collect(), inner, path, &content.body.place);
            }
        }
    }

    fn member(&mut self, node: &SyntaxNode, described: Described<'_>, tally: &mut Tally) {
        let Described { member, path } = described;
        let is_block = matches!(member.role, Role::Block { .. });
        let is_written_as_block = match node.kind {
            _ if node.is_json() => is_block,
            NodeKind::Expression(_) => false,
            _ => true,
        };
        if !is_written_as_block {
            return self.argument(node, described, tally);
        }
        let labels = usize::from(is_block && matches!(member.of, ValueType::Map(_)));
        match (self.body_of_blocks(described, &node.place), node.as_blocks(labels)) {
            (Some(inner), Ok(blocks)) => {
                tally.blocks += blocks.len();
                for block in blocks {
                    self.body(&block.body.members().collect(), inner, path, &block.body.place);
                }
            }
            (Some(_), Err(place)) => {
                tally.is_open = true;
                self.report(Fault::MustBeBlock, path, place);
            }
            (None, _) => tally.is_open = true,
        }
    }

    fn argument(&mut self, node: &SyntaxNode, described: Described<'_>, tally: &mut Tally) {
        let (Described { member, path }, value) = (described, Literal::of(node));
        match (member.role, &value) {
            (Role::Block { .. }, _) => self.report(Fault::MustBeBlock, path, &node.place),
            // That is the same as leaving it out.
            (_, Literal::Null) => return,
            (Role::ReadOnly, _) => self.report(Fault::ReadOnly, path, &node.place),
            _ => self.value(&value, &member.of, path, &node.place),
        }
        tally.is_open = true;
    }

    fn value(&mut self, value: &Literal<'_>, of: &ValueType, path: &str, place: &FileLine) {
        match (value, of) {
            (Literal::Null | Literal::Unknown, _)
            | (_, ValueType::Dynamic)
            | (Literal::Bool, ValueType::Bool | ValueType::String)
            | (Literal::Number, ValueType::Number | ValueType::String) => {}
            (Literal::Template, _) if of.is_primitive() => {}
            (Literal::Text(text), _) if of.accepts_text(text) => {}
            (Literal::List(items), ValueType::List(item) | ValueType::Set(item)) => {
                items.iter().for_each(|it| self.value(it, item, path, place));
            }
            (Literal::Object(members), ValueType::Map(item)) => {
                members.iter().for_each(|(_, it)| self.value(it, item, path, place));
            }
            (Literal::Object(members), ValueType::Object(body)) => {
                self.object(members, *body, path, place);
            }
            _ => self.report(Fault::ValueMisfit(of), path, place),
        }
    }

    fn object(
        &mut self,
        members: &[(&str, Literal<'_>)],
        body: BodyId,
        outer: &str,
        place: &FileLine,
    ) {
        let described = self.subject.schema().body(body);
        for (name, value) in members {
            let path = &join(outer, name);
            match described.get(*name) {
                Some(member) => self.value(value, &member.of, path, place),
                None => self.report(Fault::Ignored(body), path, place),
            }
        }
        for (name, member) in described {
            let fault = match member.role {
                Role::Required => Fault::ArgumentMissing,
                Role::Key => Fault::KeyMissing,
                _ => continue,
            };
            if !members.iter().any(|(given, _)| given == name) {
                self.report(fault, &join(outer, name), place);
            }
        }
    }

    /// The schema of each block that is written for a member. `None`, with a finding, if none may be.
    fn body_of_blocks(&mut self, described: Described<'_>, place: &FileLine) -> Option<BodyId> {
        let Described { member, path } = described;
        let is_sequence = matches!(member.of, ValueType::List(_) | ValueType::Set(_));
        let fault = match (member.role, member.of.inner_body()) {
            (Role::ReadOnly, _) => Fault::ReadOnly,
            (Role::Block { .. }, body) => return body,
            (_, Some(body)) if is_sequence && self.takes_blocks => return Some(body),
            _ => Fault::MustBeArgument,
        };
        self.report(fault, path, place);
        None
    }

    /// Reports a member that is gone or deprecated.
    fn look_up(
        &mut self,
        body: BodyId,
        name: &str,
        path: &str,
        place: &FileLine,
    ) -> Option<&'s Member> {
        let member = self.subject.schema().body(body).get(name);
        match member {
            None if self.is_overridden && path == name => {
                self.report(Fault::Ignored(body), path, place)
            }
            None => self.report(Fault::ArgumentRemoved(body), path, place),
            Some(member) if member.deprecated => {
                self.report(Fault::Deprecated(Use::Set), path, place)
            }
            Some(_) => {}
        }
        member
    }
}

fn miscount(role: Role, tally: &Tally) -> Option<Fault<'static>> {
    let blocks = u32::try_from(tally.blocks).unwrap_or(u32::MAX);
    match role {
        Role::Block { most, .. } if most > 0 && blocks > most => Some(Fault::TooManyBlocks(most)),
        _ if tally.is_open => None,
        Role::Block { least, .. } if blocks < least => Some(Fault::TooFewBlocks(least)),
        Role::Required if blocks == 0 => Some(Fault::ArgumentMissing),
        _ => None,
    }
}
