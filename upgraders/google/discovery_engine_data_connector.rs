//! `google_discovery_engine_data_connector`: schema versions 0 to 1.

use serde_json::Value;

use crate::engine::{Attributes, Property, ProviderBuilder, Shape, StepError};

pub(super) fn register(provider: &mut ProviderBuilder) {
    provider
        .resource("google_discovery_engine_data_connector")
        .step(0, |state| state.for_each("entities", encode_params))
        .removes(0, "entities.params", Property::new("params", Shape::map(Shape::scalar())));
}

/// `params` was a map, and becomes its JSON text.
fn encode_params(entity: &mut Attributes) -> Result<(), StepError> {
    entity.convert_with("params", &|params| {
        Ok(if params.is_null() { params } else { go_json(params) })
    })
}

/// Go's encoder sorts keys, and escapes what is special in HTML and JavaScript.
fn go_json(mut value: Value) -> Value {
    value.sort_all_objects();
    let escape = |text: String, special: char| {
        text.replace(special, &format!("\\u{:04x}", u32::from(special)))
    };
    ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(value.to_string(), escape).into()
}
