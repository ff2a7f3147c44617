//! Attributes, indexes and splats: the steps that a schema allows, and those that it does not.

use hcl_edit::Decorated;
use hcl_edit::expr::{Expression, Traversal, TraversalOperator};

use super::walker::Walker;
use crate::check::excerpt;
use crate::check::fault::Fault;
use crate::check::finding::{Finding, Severity};
use crate::check::remedies::Use;
use crate::check::shape::{Part, Shape};
use crate::config::FileLine;
use crate::engine::catalogue::join;
use crate::engine::release_schema::ValueType;

type Operator = Decorated<TraversalOperator>;

#[derive(Clone, Copy)]
enum Step<'e> {
    Attribute(&'e str),
    Key(&'e str),
    Position,
    Computed,
}

/// One traversal, as far as it has been followed.
struct Trail<'e> {
    place: FileLine,
    /// `None` for an item of `ignore_changes`.
    written: Option<&'e Traversal>,
    /// The tools check the constant steps from a resource before they evaluate, so `try` is no help.
    is_static: bool,
}

impl Walker<'_> {
    pub(super) fn traversal(&mut self, traversal: &Traversal, place: &FileLine) -> Shape {
        let operators = &traversal.operators[..];
        let mut trail = Trail {
            place: place.narrowed_to(&traversal.expr),
            written: Some(traversal),
            is_static: false,
        };
        let root = traversal.expr.as_variable().map(|it| it.as_str());
        let (start, taken) = match root.filter(|root| self.bound(root).is_none()) {
            None => (self.expression(&traversal.expr, place), 0),
            Some(root) => {
                trail.is_static = !matches!(root, "local" | "module");
                self.named(root, operators)
            }
        };
        self.follow(start, &operators[taken..], &mut trail)
    }

    /// Follows a path that starts with an attribute of `own`.
    pub(super) fn path_from(&mut self, own: &Shape, path: &Expression, place: &FileLine) {
        let (first, rest) =
            path.as_traversal().map_or((path, &[][..]), |it| (&it.expr, &it.operators));
        let Some(first) = first.as_variable() else { return };
        let mut trail = Trail { place: place.clone(), written: None, is_static: true };
        let start = self.step(own, Step::Attribute(first.as_str()), &trail);
        self.follow(start, rest, &mut trail);
    }

    /// What an address at the start of a traversal stands for, and how many steps it takes up.
    fn named(&mut self, root: &str, operators: &[Operator]) -> (Shape, usize) {
        let length = if matches!(root, "data" | "ephemeral" | "resource") { 2 } else { 1 };
        let names = operators.iter().take(length).map_while(|it| match it.value() {
            TraversalOperator::GetAttr(name) => Some(name.as_str()),
            _ => None,
        });
        let names: Vec<&str> = names.collect();
        let address = match (root, &names[..]) {
            ("local", [name]) => return (self.local(name), 1),
            ("resource", _) => names.join("."),
            _ => format!("{root}.{}", names.join(".")),
        };
        (self.names.declared.get(&address).cloned().unwrap_or_default(), names.len())
    }

    fn follow(&mut self, mut shape: Shape, operators: &[Operator], trail: &mut Trail<'_>) -> Shape {
        // `[*]` takes all that follows it, and `.*` only the attributes.
        let (mut splats, mut is_in_attribute_splat) = (0, false);
        for operator in operators {
            let operator = operator.value();
            let is_dotted = matches!(
                operator,
                TraversalOperator::GetAttr(_) | TraversalOperator::LegacyIndex(_)
            );
            if is_in_attribute_splat && !is_dotted {
                (shape, is_in_attribute_splat) = (shape.list(), false);
            }
            let step = match operator {
                TraversalOperator::GetAttr(name) => Step::Attribute(name.as_str()),
                TraversalOperator::LegacyIndex(_)
                | TraversalOperator::Index(Expression::Number(_)) => Step::Position,
                TraversalOperator::Index(Expression::String(key)) => Step::Key(key.as_str()),
                TraversalOperator::Index(key) => {
                    self.expression(key, &trail.place);
                    trail.is_static = false;
                    Step::Computed
                }
                TraversalOperator::FullSplat(_) | TraversalOperator::AttrSplat(_) => {
                    is_in_attribute_splat = matches!(operator, TraversalOperator::AttrSplat(_));
                    splats += usize::from(!is_in_attribute_splat);
                    (shape, trail.is_static) = (shape.splat_item(), false);
                    continue;
                }
            };
            shape = self.step(&shape, step, trail);
        }
        (0..splats + usize::from(is_in_attribute_splat)).fold(shape, |shape, _| shape.list())
    }

    fn step(&mut self, shape: &Shape, step: Step<'_>, trail: &Trail<'_>) -> Shape {
        match (shape, step) {
            (Shape::Typed(part), _) => self.step_into(shape, part, step, trail),
            (Shape::Object(members), Step::Attribute(name) | Step::Key(name)) => {
                members.inner.get(name).cloned().unwrap_or_default()
            }
            (Shape::List(_), Step::Attribute(_)) => Shape::Unknown,
            _ => shape.item(),
        }
    }

    fn step_into(
        &mut self,
        shape: &Shape,
        part: &Part,
        step: Step<'_>,
        trail: &Trail<'_>,
    ) -> Shape {
        match (&part.of, step) {
            (ValueType::Object(body), Step::Attribute(name) | Step::Key(name)) => {
                let path = join(&part.path, name);
                let Some(member) = part.subject.schema().body(*body).get(name) else {
                    self.report(Fault::ReferenceRemoved(*body), part, &path, trail);
                    return Shape::Unknown;
                };
                if member.deprecated {
                    self.report(Fault::Deprecated(Use::Read), part, &path, trail);
                }
                return Shape::typed(&part.subject, path, &member.of);
            }
            (ValueType::Map(_), _)
            | (ValueType::List(_), Step::Position | Step::Key(_) | Step::Computed) => {
                return shape.item();
            }
            (ValueType::Object(_), Step::Computed) => {}
            // An index on a resource that has no `count` is wrong under every release.
            _ if part.path.is_empty() => {}
            (of, _) => self.report(Fault::StepMisfit(of), part, &part.path, trail),
        }
        Shape::Unknown
    }

    fn report(&mut self, fault: Fault<'_>, part: &Part, path: &str, trail: &Trail<'_>) {
        let mut finding = fault.finding(&part.subject, path).at(&trail.place);
        if finding.severity == Severity::Error && self.scope.is_guarded && !trail.is_static {
            let message = format!("{}, and `try` or `can` hides that", finding.message);
            finding = Finding { severity: Severity::Warning, message, ..finding };
        }
        if self.scope.is_in_template && finding.excerpt.is_some() {
            let place = &trail.place;
            let written = trail.written.and_then(|it| place.text_of(it)).unwrap_or_default();
            finding.excerpt = Some(format!("… {} …", excerpt::of(written)));
        }
        self.findings.push(finding);
    }
}
