//! The backends. Each is a folder that offers a [`Driver`], and an entry in [`DRIVERS`].

mod azure;
mod gcs;
mod hosted;
mod http;
pub(crate) mod local;
#[cfg(test)]
pub(crate) mod memory;
mod pg;
mod s3;

use super::attribute::Attribute;
use super::backend::{Backend, Driver, Scope};
use super::descriptor::Descriptor;
use super::settings::Settings;
use crate::error::{Error, Result};

/// In the order in which messages name them.
static DRIVERS: &[&Driver] = &[
    &local::DRIVER,
    &s3::DRIVER,
    &azure::DRIVER,
    &gcs::DRIVER,
    &pg::DRIVER,
    &http::DRIVER,
    #[cfg(test)]
    &memory::DRIVER,
];

fn driver_named(name: &str) -> Option<&'static Driver> {
    DRIVERS.iter().copied().find(|driver| driver.descriptor.name == name)
}

/// The backend that a block of this type configures, if upstate can reach it.
pub(crate) fn descriptor_named(name: &str) -> Option<&'static Descriptor> {
    driver_named(name).map(|driver| driver.descriptor)
}

/// The attributes of a block of this type, as far as they are known.
pub(crate) fn attributes_of(name: &str) -> &'static [Attribute] {
    match descriptor_named(name) {
        Some(descriptor) => descriptor.attributes,
        None if hosted::NAMES.contains(&name) => hosted::ATTRIBUTES,
        None => &[],
    }
}

pub(super) fn open(settings: &Settings) -> Result<Box<dyn Backend>> {
    let driver = driver_named(settings.descriptor.name).ok_or_else(no_such_backend)?;
    (driver.open)(settings)
}

pub(crate) fn no_such_backend() -> Error {
    let names = DRIVERS.iter().map(|driver| driver.descriptor.name.to_owned());
    Error::config(format!("upstate reads the backends {}", listed(names.collect())))
        .hint("for any other, pipe `state pull` into `upstate apply -`")
}

/// Reads the URL of a remote store.
pub(crate) fn parse_url(url: &str) -> Result<(Settings, Scope)> {
    let scheme = url.split_once("://").unwrap_or_default().0.to_ascii_lowercase();
    let driver = DRIVERS.iter().find(|driver| driver.descriptor.schemes.contains(&&*scheme));
    match driver.and_then(|driver| driver.parse_url) {
        Some(parse) => parse(url),
        None => Err(no_such_scheme()),
    }
}

fn no_such_scheme() -> Error {
    let remote = DRIVERS.iter().filter(|driver| driver.parse_url.is_some());
    let schemes = remote.map(|driver| match driver.descriptor.schemes {
        [plain, secure] if secure.strip_suffix('s') == Some(plain) => format!("{plain}(s)://"),
        _ => format!("{}://", driver.descriptor.scheme()),
    });
    let schemes = listed(schemes.chain(["file://".to_owned()]).collect());
    Error::usage(format!("upstate reads {schemes}"))
        .hint("for any other store, pipe `state pull` or `stack export` into `upstate apply -`")
}

/// "a, b and c".
fn listed(mut words: Vec<String>) -> String {
    let last = words.pop().unwrap_or_default();
    format!("{} and {last}", words.join(", "))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::store::attribute::{AttributeType, Role};
    use crate::store::descriptor::LockRule;

    #[test]
    fn every_name_in_a_descriptor_is_one_of_its_attributes() {
        for Driver { descriptor, .. } in DRIVERS {
            let mut named: Vec<&str> = descriptor.retries.into_iter().collect();
            if let LockRule::NamedBy { attributes, .. } = descriptor.lock {
                named.extend(attributes);
            }
            let mut seen = HashSet::new();
            for attribute in descriptor.attributes {
                assert!(seen.insert(attribute.name), "{} is listed twice", attribute.name);
                named.extend(attribute.for_one_state.map(|rule| rule.state));
                if let Role::AliasOf(other) = attribute.role {
                    named.push(other);
                }
                if let Some((outer, _)) = attribute.name.split_once('.') {
                    let outer = descriptor.attribute(outer).map(|it| it.of_type);
                    assert!(outer == Some(AttributeType::Object), "{}", attribute.name);
                }
            }
            named.retain(|name| !descriptor.knows(name));
            assert_eq!(named, [""; 0], "in {}", descriptor.name);
        }
    }
}
