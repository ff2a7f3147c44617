//! `example_server`: schema versions 0 to 2. The first step is made of edits, and the second is typed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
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
        .typed_step(1, restructure);
    builder.build().expect("the tests build this chain")
}

fn rename_arguments(state: &mut Attributes) -> Result<(), StepError> {
    state.rename("size", "instance_type")?;
    state.rename("user_data", "startup_script")?;
    state.rename("tags", "labels")
}

#[derive(Deserialize, JsonSchema)]
struct ServerV1 {
    id: String,
    region: String,
    #[schemars(extend("secret" = false))]
    disk_gb: Option<i64>,
    #[serde(default)]
    #[schemars(extend("secret" = false))]
    allow: Vec<String>,
    #[serde(default)]
    #[schemars(length(max = 1))]
    boot_disk: Vec<DiskV1>,
}

/// Its `image_name` does not change, so it needs no mention.
#[derive(Deserialize, JsonSchema)]
struct DiskV1 {}

#[derive(Serialize, JsonSchema)]
struct ServerV2 {
    id: String,
    region: String,
    rule: Vec<Rule>,
    #[schemars(length(max = 1))]
    boot_disk: Vec<DiskV2>,
}

#[derive(Serialize, JsonSchema)]
struct Rule {
    source_range: String,
}

#[derive(Serialize, JsonSchema)]
struct DiskV2 {
    disk_gb: Option<i64>,
}

/// The disk's size joins its block, each allowed range becomes a rule, and ids gain the region.
fn restructure(old: ServerV1) -> Result<ServerV2, StepError> {
    let ServerV1 { id, region, disk_gb, allow, boot_disk } = old;
    let has_disk = disk_gb.is_some() || !boot_disk.is_empty();
    Ok(ServerV2 {
        id: format!("{region}/{id}"),
        region,
        rule: allow.into_iter().map(|source_range| Rule { source_range }).collect(),
        boot_disk: if has_disk { vec![DiskV2 { disk_gb }] } else { Vec::new() },
    })
}
