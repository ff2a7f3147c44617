//! What a state says, apart from how it is written and how often it has been.
//!
//! Some stores give back other bytes than they were given, or refuse an older serial. There this
//! stands in for the bytes, when upstate has to know a state again.

use serde_json::{Map, Value};

use super::json::{Raw, Splice};
use super::{StateError, pulumi};
use crate::text;

/// The tools write these anew each time.
const BOOKKEEPING: [&str; 2] = ["serial", "terraform_version"];
/// Lists that the tools sort.
const UNORDERED: [&str; 2] = ["dependencies", "sensitive_attributes"];

/// Equal for two states with the same contents. `None` if the bytes are no JSON object.
pub(crate) fn contents(bytes: &[u8]) -> Option<String> {
    let (text, _) = text::decode(bytes).ok()?;
    let mut spans = Vec::new();
    let root = Raw::index(&text, &mut spans).and_then(Raw::object).ok()?;
    let mut members = root.map().ok()?;
    let mut contents = if pulumi::is_state(&root).ok()? {
        members.remove("deployment").unwrap_or_else(|| members.into())
    } else {
        members.retain(|name, _| !BOOKKEEPING.contains(&name.as_str()));
        normalise(&mut members, &["resources", "instances"]);
        members.into()
    };
    contents.sort_all_objects();
    Some(contents.to_string())
}

/// Takes out the defaults that a tool may add, and sorts what it may reorder. `levels` name the
/// lists that lead to the instances, whose attributes stay as they are.
fn normalise(object: &mut Map<String, Value>, levels: &[&str]) {
    object.retain(|name, value| match value {
        Value::Null => false,
        Value::Array(items) => !items.is_empty(),
        _ => !(name.ends_with("schema_version") && *value == 0),
    });
    for (name, value) in object {
        let Value::Array(items) = value else { continue };
        if levels.first() == Some(&name.as_str()) {
            let objects = items.iter_mut().filter_map(Value::as_object_mut);
            objects.for_each(|inner| normalise(inner, &levels[1..]));
        } else if !UNORDERED.contains(&name.as_str()) {
            continue;
        }
        items.iter_mut().for_each(Value::sort_all_objects);
        items.sort_by_cached_key(Value::to_string);
    }
}

/// A Terraform state with another serial, and every other byte as it was.
pub(crate) fn with_serial(state: &[u8], serial: u64) -> Result<Vec<u8>, StateError> {
    let (text, _) = text::decode(state)?;
    let mut spans = Vec::new();
    let root = Raw::index(&text, &mut spans)?.object()?;
    if root.field("encrypted_data")?.is_some() {
        return Err(StateError::Encrypted);
    }
    let mut splice = Splice::new(&root);
    splice.set(&root, "serial", &serial.into())?;
    Ok(splice.finish().into_bytes())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::contents;

    const STATE: &str = r#"{"version": 4, "serial": 1, "lineage": "l", "resources": [
        {"name": "b", "instances": [{"attributes": {"list": [1, 2], "none": null, "big": 9007199254740993}}]},
        {"name": "a", "instances": [{"schema_version": 1, "dependencies": ["x", "y"]}]}]}"#;

    #[rstest]
    #[case(r#""serial": 1"#, r#""serial": 9, "terraform_version": "1.9.0""#, true)]
    #[case(r#""lineage": "l""#, r#""check_results": null, "lineage":"\u006c""#, true)]
    #[case(r#"["x", "y"]"#, r#"["y", "x"], "identity_schema_version": 0"#, true)]
    #[case(r#""lineage": "l""#, r#""lineage": "m""#, false)]
    #[case(r#""schema_version": 1"#, r#""schema_version": 0"#, false)]
    #[case("[1, 2]", "[2, 1]", false)]
    #[case(r#""none": null, "#, "", false)]
    #[case("9007199254740993", "9007199254740992", false)]
    fn only_what_a_state_says_counts(#[case] from: &str, #[case] to: &str, #[case] is_same: bool) {
        let [one, other] =
            [STATE, &STATE.replace(from, to)].map(|it| contents(it.as_bytes()).unwrap());

        assert_eq!(one == other, is_same);
    }
}
