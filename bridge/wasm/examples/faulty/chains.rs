//! Chains for `example_server`, each under a provider that is named after what it does wrong.

use serde_json::{Value, json};
use upstate::{Attributes, ChainBuilder, Property, Registry, RegistryBuilder, Shape, StepError};

type Edit = fn(&mut Attributes) -> Result<(), StepError>;

pub(crate) fn registry() -> Registry {
    let mut builder = Registry::builder();
    whole(&mut builder, "reveals", rename_all).removes(0, "user_data", plain("userData"));
    whole(&mut builder, "idle", |_| Ok(()));
    whole(&mut builder, "misspells", |state| {
        state.rename("size", "instance_typ")?;
        rename_all(state)
    });
    whole(&mut builder, "strays", rename_all);
    builder.provider("strays").resource("example_sever").step(0, rename_all);
    whole(&mut builder, "overshoots", rename_all).step(2, |_| Ok(()));
    first_step(server(&mut builder, "stops"), rename_all);
    let loses = server(&mut builder, "loses").step(0, |state| {
        state.remove("size")?;
        rename_all(state)
    });
    second_step(declare_all_but_size(loses));
    // This one is right, though it goes round the edits.
    whole(&mut builder, "replaces", replace_all);
    builder.build().expect("the chains are whole")
}

fn server<'b>(builder: &'b mut RegistryBuilder, provider: &str) -> &'b mut ChainBuilder {
    builder.provider(provider).resource("example_server")
}

fn whole<'b>(builder: &'b mut RegistryBuilder, name: &str, first: Edit) -> &'b mut ChainBuilder {
    second_step(first_step(server(builder, name), first))
}

fn plain(name: &str) -> Property {
    Property::new(name, Shape::scalar()).not_secret()
}

fn first_step(chain: &mut ChainBuilder, edit: Edit) -> &mut ChainBuilder {
    declare_all_but_size(chain.step(0, edit).removes(0, "size", plain("size")))
}

fn declare_all_but_size(chain: &mut ChainBuilder) -> &mut ChainBuilder {
    let tags = Property::new("tags", Shape::map(Shape::scalar())).not_secret();
    chain
        .removes(0, "user_data", Property::new("userData", Shape::scalar()))
        .removes(0, "tags", tags)
}

const RENAMED: [(&str, &str); 3] =
    [("size", "instance_type"), ("user_data", "startup_script"), ("tags", "labels")];

fn rename_all(state: &mut Attributes) -> Result<(), StepError> {
    RENAMED.iter().try_for_each(|(old, new)| state.rename(old, new))
}

fn replace_all(state: &mut Attributes) -> Result<(), StepError> {
    let Value::Object(mut members) = state.to_json()? else { return Ok(()) };
    for (old, new) in RENAMED {
        if let Some(value) = members.remove(old) {
            members.insert(new.to_owned(), value);
        }
    }
    *state = Attributes::from_json(members.into());
    Ok(())
}

fn second_step(chain: &mut ChainBuilder) -> &mut ChainBuilder {
    let allow = Property::new("allows", Shape::list(Shape::scalar())).not_secret();
    chain.removes(1, "disk_gb", plain("diskGb")).removes(1, "allow", allow).step(1, |state| {
        state.wrap_block("boot_disk", &["disk_gb"])?;
        state.rename("allow", "rule")?;
        state.update("rule", |ranges| {
            let ranges = ranges.as_array().into_iter().flatten();
            Ok(ranges.map(|range| json!({"source_range": range})).collect())
        })?;
        let region = state.get_str("region")?.unwrap_or_default();
        state.update("id", |id| Ok(format!("{region}/{}", id.as_str().unwrap_or_default()).into()))
    })
}
