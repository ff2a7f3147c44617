//! One module against the releases of its providers.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use hcl_edit::expr::Expression;

use super::arguments;
use super::fault::Fault;
use super::finding::Finding;
use super::providers::{LookUp, Providers};
use super::references::{Names, Walker};
use super::shape::Shape;
use super::subject::{Subject, prefix};
use crate::config::terraform::{MergedBlock, Module};
use crate::config::{NodeKind, SyntaxNode};
use crate::engine::release_schema::{Mode, ValueType};
use crate::error::Result;

#[derive(Default)]
pub(crate) struct Analysis {
    /// In the order of their files and lines.
    pub(crate) findings: Vec<Finding>,
    /// What a caller sees of it.
    pub(crate) outputs: Shape,
}

/// `called` has the outputs of the modules that it calls, by the names of the calls.
pub(crate) fn analyse(
    module: &Module,
    called: &HashMap<&str, Shape>,
    look_up: LookUp<'_>,
) -> Result<Analysis> {
    module.parse_all()?;
    let providers = Providers::of(module, look_up)?;
    let mut declarations = Declarations {
        providers,
        names: Names::default(),
        blocks: Vec::new(),
        findings: Vec::new(),
    };
    declarations.read(module, called)?;
    let Declarations { providers, names, blocks, mut findings } = declarations;

    let locals: BTreeSet<&str> = names.locals.keys().copied().collect();
    let mut walker = Walker::new(names);
    for name in locals {
        walker.local(name);
    }
    for (block, own) in &blocks {
        walker.block(block, own);
    }
    let mut outputs = Vec::new();
    for output in module.merged("output", 1)? {
        for &(name, node) in &output.members {
            let shape = walker.node(node);
            outputs.extend((name == "value").then_some((output.labels[0], shape)));
        }
    }

    findings.extend(providers.findings.into_iter().chain(walker.findings));
    findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    let mut seen = HashSet::new();
    findings.retain(|it| {
        seen.insert((it.file.clone(), it.line, it.address.clone(), it.message.clone()))
    });
    Ok(Analysis { findings, outputs: Shape::object(outputs) })
}

/// The first pass: each block's arguments, and what its name will mean to references.
struct Declarations<'m, 'l> {
    providers: Providers<'l>,
    names: Names<'m>,
    /// Those whose references are to be walked, each with the shape of its `self`.
    blocks: Vec<(MergedBlock<'m>, Shape)>,
    findings: Vec<Finding>,
}

impl<'m> Declarations<'m, '_> {
    fn read(&mut self, module: &'m Module, called: &HashMap<&str, Shape>) -> Result<()> {
        for block in module.merged("provider", 1)? {
            self.provider(block);
        }
        for (kind, mode) in
            [("resource", Mode::Managed), ("data", Mode::Data), ("ephemeral", Mode::Ephemeral)]
        {
            for block in module.merged(kind, 2)? {
                self.resource(block, mode);
            }
        }
        for mut check in module.merged("check", 1)? {
            for (_, node) in check.members.extract_if(.., |(name, _)| *name == "data") {
                for data in node.as_blocks(2).unwrap_or_default() {
                    self.resource(MergedBlock::from(data), Mode::Data);
                }
            }
            self.blocks.push((check, Shape::Unknown));
        }
        for action in module.merged("action", 2)? {
            if self.providers.release(provider_of(&action), action.place).is_some() {
                self.findings
                    .push(Finding::unchecked("upstate does not check actions").at(action.place));
            }
        }
        for call in module.merged("module", 1)? {
            let outputs = called.get(call.labels[0]).cloned().unwrap_or_default();
            self.names
                .declared
                .insert(format!("module.{}", call.labels[0]), instances(&call, outputs));
            self.blocks.push((call, Shape::Unknown));
        }
        for mut variable in module.merged("variable", 1)? {
            variable.members.retain(|(name, _)| *name == "validation");
            self.blocks.push((variable, Shape::Unknown));
        }
        for import in module.blocks("import", 0)? {
            self.blocks.push((import.block.into(), Shape::Unknown));
        }
        for locals in module.blocks("locals", 0)? {
            self.names.locals.extend(locals.block.body.members());
        }
        Ok(())
    }

    fn provider(&mut self, block: MergedBlock<'m>) {
        let name = block.labels[0];
        if let Some(version) = block.member("version")
            && let Some(constraint) = version.literal()
        {
            self.providers.check_constraint(name, constraint, &version.place);
        }
        if let Some(release) = self.providers.release(name, block.place) {
            let of = release.schema.provider;
            let subject = Subject { release, address: format!("provider.{name}"), of_type: None };
            self.findings.extend(arguments::check(&block, &subject, of));
        }
        self.blocks.push((block, Shape::Unknown));
    }

    fn resource(&mut self, block: MergedBlock<'m>, mode: Mode) {
        let address = format!("{}{}", prefix(mode), block.labels.join("."));
        let own = match self.providers.release(provider_of(&block), block.place) {
            Some(release) => {
                let of_type = Some((mode, block.labels[0].to_owned()));
                self.against_schema(
                    &block,
                    mode,
                    &Rc::new(Subject { release, address: address.clone(), of_type }),
                )
            }
            None => Shape::Unknown,
        };
        self.names.declared.insert(address, instances(&block, own.clone()));
        self.blocks.push((block, own));
    }

    /// Gives the shape of one instance.
    fn against_schema(
        &mut self,
        block: &MergedBlock<'_>,
        mode: Mode,
        subject: &Rc<Subject>,
    ) -> Shape {
        let Some(&of) = subject.schema().types(mode).get(block.labels[0]) else {
            self.findings.push(Fault::TypeRemoved.finding(subject, "").at(block.place));
            return Shape::Unknown;
        };
        if of.deprecated {
            self.findings.push(Fault::TypeDeprecated.finding(subject, "").at(block.place));
        }
        self.findings.extend(arguments::check(block, subject, of));
        Shape::typed(subject, String::new(), &ValueType::Object(of.body))
    }
}

/// The shape of a block's name, given that of one instance.
fn instances(block: &MergedBlock<'_>, one: Shape) -> Shape {
    if block.member("count").is_some() {
        one.list()
    } else if block.member("for_each").is_some() {
        one.map()
    } else {
        one
    }
}

/// The name in its `provider` argument, or else the first word of its type.
fn provider_of<'m>(block: &MergedBlock<'m>) -> &'m str {
    let given = block.member("provider").and_then(provider_name);
    given.or(block.labels[0].split('_').next()).unwrap_or_default()
}

fn provider_name(node: &SyntaxNode) -> Option<&str> {
    let NodeKind::Expression(expression) = &node.kind else {
        return node.literal()?.trim_start_matches("${").split(['.', '}']).next();
    };
    match expression.as_traversal().map_or(&**expression, |it| &it.expr) {
        Expression::Variable(name) => Some(name.as_str()),
        quoted => quoted.as_str()?.split('.').next(),
    }
}
