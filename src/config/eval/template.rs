//! String templates: interpolations, and the `if` and `for` directives.

use hcl_edit::template::{Directive, Element, Strip, Template};

use super::error::EvalError;
use super::evaluator::Evaluator;
use super::value::{Evaluated, Value};
use crate::config::hcl;

#[derive(Default)]
struct Rendered {
    text: String,
    marked: bool,
}

impl Evaluator<'_> {
    /// A template that is only one interpolation keeps that value's type.
    pub(super) fn template(&self, template: &Template) -> Evaluated {
        if let Some(Element::Interpolation(only)) = template.as_single_element() {
            return self.eval(&only.expr);
        }
        let mut rendered = Rendered::default();
        self.render(template, (Strip::None, Strip::None), &mut rendered)?;
        Ok(Value::String(rendered.text).marked_if(rendered.marked))
    }

    pub(in crate::config) fn template_text(&self, text: &str) -> Evaluated {
        if !hcl::is_template(text) {
            return Ok(text.into());
        }
        // Parsing takes far longer than copying a value does.
        self.spend(4096 + 16 * text.len())?;
        let template = hcl::parse_template(text);
        self.template(&template.map_err(|_| EvalError::wrong("a string is not a valid template"))?)
    }

    /// `around` are the `~` marks of the directives that enclose the template.
    fn render(
        &self,
        template: &Template,
        around: (Strip, Strip),
        out: &mut Rendered,
    ) -> Evaluated<()> {
        for (index, element) in template.iter().enumerate() {
            self.spend(64)?;
            match element {
                Element::Literal(text) => {
                    let before = index.checked_sub(1).and_then(|index| template.get(index));
                    let mut text = text.as_str();
                    if before.map_or(around.0, |it| marks(it).1).strip_end() {
                        // A mark reaches no further than one line.
                        let line = text.split_inclusive('\n').next().unwrap_or_default();
                        text = &text[line.len() - line.trim_start().len()..];
                    }
                    if template.get(index + 1).map_or(around.1, |it| marks(it).0).strip_start() {
                        let line = text.split_inclusive('\n').next_back().unwrap_or_default();
                        text = &text[..text.len() - (line.len() - line.trim_end().len())];
                    }
                    self.spend(text.len())?;
                    out.text += text;
                }
                Element::Interpolation(it) => {
                    out.text += &self.operand(&it.expr, &mut out.marked)?.string()?;
                }
                Element::Directive(directive) => {
                    self.nested(|| self.directive(directive, out).map(|()| Value::Null))?;
                }
            }
        }
        Ok(())
    }

    fn directive(&self, directive: &Directive, out: &mut Rendered) -> Evaluated<()> {
        match directive {
            Directive::If(it) => {
                let end = it.endif_expr.strip;
                if self.operand(&it.if_expr.cond_expr, &mut out.marked)?.bool()? {
                    let end = it.else_expr.as_ref().map_or(end, |otherwise| otherwise.strip);
                    self.render(&it.if_expr.template, (it.if_expr.strip, end), out)
                } else if let Some(otherwise) = &it.else_expr {
                    self.render(&otherwise.template, (otherwise.strip, end), out)
                } else {
                    Ok(())
                }
            }
            Directive::For(it) => {
                let (each, end) = (&it.for_expr, it.endfor_expr.strip);
                let collection = self.operand(&each.collection_expr, &mut out.marked)?;
                self.each((each.key_var.as_ref(), &each.value_var), collection, || {
                    self.render(&each.template, (each.strip, end), out)
                })
            }
        }
    }
}

/// The `~` marks of an element's first and last tags.
fn marks(element: &Element) -> (Strip, Strip) {
    match element {
        Element::Literal(_) => (Strip::None, Strip::None),
        Element::Interpolation(it) => (it.strip, it.strip),
        Element::Directive(directive) => match &**directive {
            Directive::If(it) => (it.if_expr.strip, it.endif_expr.strip),
            Directive::For(it) => (it.for_expr.strip, it.endfor_expr.strip),
        },
    }
}
