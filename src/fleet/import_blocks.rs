//! The `import` blocks for forgotten instances, as HCL.
//!
//! Text from a state gets here only as an identifier, a number or a string that was quoted here.

use serde_json::Value;

use crate::plan::{Forgotten, StoredId, Succession};
use crate::state::terraform::address::is_identifier;
use crate::state::terraform::resource_address::ResourceAddress;

/// A block for each instance that can be imported, and a comment for each that cannot.
pub(super) fn render(forgotten: &[Forgotten]) -> String {
    forgotten.iter().map(|instance| format!("\n{}", entry(instance))).collect()
}

/// Whether [`render`] gives it a block.
pub(super) fn has_block(instance: &Forgotten) -> bool {
    block(instance).is_some()
}

fn entry(instance: &Forgotten) -> String {
    let was = address(instance, None).unwrap_or_else(|| {
        let key = instance.key.iter().map(|key| format!("[{key}]"));
        quoted(&(instance.resource.clone() + &key.collect::<String>()))
    });
    let mut text = format!("# This was {was}.\n");
    if instance.is_tainted {
        text += "# It was tainted, and an import is not: to replace it, pass -replace.\n";
    }
    if let Some(block) = block(instance) {
        return text + &block;
    }
    text += &format!("# It is not imported: {}.\n", obstacle(instance));
    text + &match &instance.id {
        StoredId::Text(id) => format!("# Its id was {}.\n", quoted(id)),
        StoredId::Sensitive => "# Its id is sensitive, so it is only in the backup.\n".to_owned(),
        StoredId::Missing => "# It had no id.\n".to_owned(),
    }
}

fn block(instance: &Forgotten) -> Option<String> {
    let (successor, id) = instance.import()?;
    let to = address(instance, Some(successor))?;
    Some(format!("import {{\n  to = {to}\n  id = {}\n}}\n", quoted(id)))
}

fn obstacle(instance: &Forgotten) -> String {
    match &instance.succession {
        _ if instance.is_deposed => {
            "it was deposed, so if it still exists, destroy it by hand".to_owned()
        }
        Succession::Candidates(none) if none.is_empty() => {
            "upstate knows of no successor to its type".to_owned()
        }
        Succession::Candidates(some) => format!(
            "its successor is {}, and it is not known whether, or by what id, that imports it",
            some.join(" or ")
        ),
        Succession::SameId(successor) if instance.import().is_some() => {
            format!("its successor is {successor}, but its address is not a valid one")
        }
        Succession::SameId(successor) => {
            format!("its successor is {successor}, but its id cannot be given here")
        }
    }
}

/// The instance's address, with `new_type` if that is given. `None` if it is not a valid one.
fn address(instance: &Forgotten, new_type: Option<&str>) -> Option<String> {
    let parsed = ResourceAddress::parse(&instance.resource).filter(|it| it.key.is_empty())?;
    let mut text = String::new();
    for call in &parsed.calls {
        text += &format!("module.{}{}.", identifier(call.name)?, module_key(call.key)?);
    }
    let resource_type = identifier(new_type.unwrap_or(parsed.resource_type))?;
    let key = instance.key.as_ref().map_or(Some(String::new()), index)?;
    Some(format!("{text}{resource_type}.{}{key}", identifier(parsed.name)?))
}

fn identifier(name: &str) -> Option<&str> {
    is_identifier(name).then_some(name)
}

/// A state has these in HCL, which is JSON but for the doubled `$` and `%`.
fn module_key(stored: &str) -> Option<String> {
    if stored.is_empty() {
        return Some(String::new());
    }
    let [key]: [Value; 1] = serde_json::from_str(stored).ok()?;
    index(&match key {
        Value::String(text) => text.replace("$${", "${").replace("%%{", "%{").into(),
        other => other,
    })
}

fn index(key: &Value) -> Option<String> {
    match key {
        Value::String(text) => Some(format!("[{}]", quoted(text))),
        other => other.as_u64().map(|number| format!("[{number}]")),
    }
}

/// An HCL string, on one line and in ASCII. hcl-edit's own would leave the `%{` in `$%{` live.
pub(super) fn quoted(text: &str) -> String {
    let escape = |letter: char| match letter {
        '"' | '\\' => format!("\\{letter}"),
        ' '..='~' => letter.to_string(),
        ..='\u{FFFF}' => format!("\\u{:04x}", u32::from(letter)),
        _ => format!("\\U{:08x}", u32::from(letter)),
    };
    let escaped: String = text.chars().map(escape).collect();
    format!("\"{}\"", escaped.replace("${", "$${").replace("%{", "%%{"))
}
