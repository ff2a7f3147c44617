//! In HCL an object may repeat a key, and the last holds. The parser refuses that, and has no
//! option not to.
//!
//! So a key that it stops at is made into a conditional that no other key equals. Once the text is
//! parsed, each such key is turned back, and replaces the one that it repeats.

use hcl_edit::Decorated;
use hcl_edit::expr::{Expression, Object, ObjectKey};
use hcl_edit::structure::Body;
use hcl_edit::template::Template;
use hcl_edit::visit_mut::{VisitMut, visit_object_mut};

const MARK: &str = "upstate_repeated_key";

/// Marks the key that starts at `offset`. No two marks of a text may have the same `number`.
pub(super) fn mark(text: &mut String, offset: usize, number: usize) {
    text.insert_str(text.floor_char_boundary(offset), &format!("{MARK} ? {number} : "));
}

/// What one of the parsers gives.
pub(super) trait Tree {
    fn unmark(&mut self);
}

impl Tree for Body {
    fn unmark(&mut self) {
        Unmarker.visit_body_mut(self);
    }
}

impl Tree for Expression {
    fn unmark(&mut self) {
        Unmarker.visit_expr_mut(self);
    }
}

impl Tree for Template {
    fn unmark(&mut self) {
        Unmarker.visit_template_mut(self);
    }
}

struct Unmarker;

impl VisitMut for Unmarker {
    fn visit_object_mut(&mut self, object: &mut Object) {
        for (key, value) in std::mem::take(object) {
            let key = unmarked(key);
            // Removed first, since another spelling of the key may stand between the two.
            object.remove(&key);
            object.insert(key, value);
        }
        visit_object_mut(self, object);
    }
}

fn unmarked(key: ObjectKey) -> ObjectKey {
    let ObjectKey::Expression(mut expression) = key else { return key };
    if let Expression::Conditional(conditional) = &expression
        && conditional.cond_expr.as_variable().is_some_and(|name| name.as_str() == MARK)
    {
        expression = conditional.false_expr.clone();
    }
    Unmarker.visit_expr_mut(&mut expression);
    match expression {
        Expression::Variable(name) => ObjectKey::Ident(Decorated::new(name.into_value())),
        other => ObjectKey::Expression(other),
    }
}
