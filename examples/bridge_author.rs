//! A bridge author registers two steps, and upgrades a resource with the flag off and on.

use serde_json::json;
use upstate::{Attributes, Outcome, Registry, Request, Rollout, Stored};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut builder = Registry::builder();
    builder
        .provider("example")
        .resource("example_server")
        .step(0, |state| state.rename("size", "instance_type"))
        .step(1, |state| state.wrap_block("disk", &["disk_gb"]));
    let registry = builder.build()?;

    // The old bridge stored this server without a version.
    let mut server = Attributes::from_json(json!({"size": "large", "disk_gb": 20}));
    let request = Request::new("example", "example_server", Stored::Unmarked, 2);

    let flag = Rollout::default().decide("example", None);
    let outcome = registry.upgrade(request.zero_default(flag.on), &mut server)?;
    assert_eq!(outcome, Outcome::HeldByFlag { from: 0, to: 2 });
    println!("off, {flag}: {}", server.to_json()?);

    let flag = Rollout::default().enable("example").decide("example", None);
    let outcome = registry.upgrade(request.zero_default(flag.on), &mut server)?;
    assert_eq!(outcome, Outcome::Upgraded { from: 0, to: 2 });
    println!("on, {flag}: {}", server.to_json()?);
    Ok(())
}
