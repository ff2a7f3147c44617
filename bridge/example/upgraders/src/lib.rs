//! `example_server`: schema versions 0 to 2.

use serde_json::{Value, json};
use upstate::{Attributes, Property, Registry, Shape, StepError};

upstate_wasm::export!(registry());

/// The example provider's chains.
pub fn registry() -> Registry {
    let scalar = |name| Property::new(name, Shape::scalar());
    let mut builder = Registry::builder();
    builder
        .provider("example")
        .resource("example_server")
        .step(0, rename_arguments)
        .removes(0, "size", scalar("size").not_secret())
        .removes(0, "user_data", scalar("userData"))
        .removes(0, "tags", Property::new("tags", Shape::map(Shape::scalar())).not_secret())
        .step(1, restructure)
        .removes(1, "disk_gb", scalar("diskGb").not_secret())
        .removes(1, "allow", Property::new("allows", Shape::list(Shape::scalar())).not_secret());
    builder.build().expect("the tests build this chain")
}

fn rename_arguments(state: &mut Attributes) -> Result<(), StepError> {
    state.rename("size", "instance_type")?;
    state.rename("user_data", "startup_script")?;
    state.rename("tags", "labels")
}

/// The disk's size joins its block, each allowed range becomes a rule, and ids gain the region.
fn restructure(state: &mut Attributes) -> Result<(), StepError> {
    state.wrap_block("boot_disk", &["disk_gb"])?;

    let allowed = state.get("allow")?.unwrap_or_default();
    let ranges = allowed.as_array().into_iter().flatten();
    state.set("rule", ranges.map(|range| json!({"source_range": range})).collect::<Value>())?;
    state.remove("allow")?;

    let required = |name| state.get_str(name)?.ok_or_else(|| StepError::unexpected(name, "set"));
    let id = format!("{}/{}", required("region")?, required("id")?);
    state.set("id", id)
}
