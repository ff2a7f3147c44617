//! The backends. Each is a folder that offers a [`Driver`], and an entry in [`DRIVERS`].

mod azure;
mod gcs;
mod http;
pub(crate) mod local;
#[cfg(test)]
pub(crate) mod memory;
mod pg;
pub(crate) mod pulumi_cloud;
mod s3;
mod tfe;
pub(crate) mod via_tool;

pub(crate) use s3::aws_account;

use super::attribute::Attribute;
use super::backend::{Backend, Driver, Scope};
use super::descriptor::Descriptor;
use super::settings::Settings;
use crate::error::{Error, Result};

/// Those that a block or a fleet file can name, in the order in which messages name them.
static DRIVERS: &[&Driver] = &[
    &local::DRIVER,
    &s3::DRIVER,
    &azure::DRIVER,
    &gcs::DRIVER,
    &pg::DRIVER,
    &http::DRIVER,
    &tfe::CLOUD,
    &tfe::REMOTE,
    #[cfg(test)]
    &memory::DRIVER,
];

/// Those that no block configures.
static OTHER_DRIVERS: &[&Driver] = &[&pulumi_cloud::DRIVER, &via_tool::DRIVER];

const FOR_ANY_OTHER: &str = "for any other, name its directory and pass --via-tool";

fn all_drivers() -> impl Iterator<Item = &'static Driver> {
    DRIVERS.iter().chain(OTHER_DRIVERS).copied()
}

fn driver_named(name: &str) -> Option<&'static Driver> {
    all_drivers().find(|driver| driver.descriptor.name == name)
}

/// The backend that a journal names.
pub(super) fn descriptor_named(name: &str) -> Option<&'static Descriptor> {
    driver_named(name).map(|driver| driver.descriptor)
}

/// The backend that a block of this type configures, if upstate can reach it.
pub(crate) fn block_descriptor(name: &str) -> Option<&'static Descriptor> {
    DRIVERS.iter().map(|driver| driver.descriptor).find(|it| it.name == name)
}

/// The attributes of a block of this type, as far as they are known.
pub(crate) fn attributes_of(name: &str) -> &'static [Attribute] {
    block_descriptor(name).map_or(&[], |descriptor| descriptor.attributes)
}

pub(super) fn open(settings: &Settings) -> Result<Box<dyn Backend>> {
    let driver = driver_named(settings.descriptor.name).ok_or_else(no_such_backend)?;
    (driver.open)(settings)
}

pub(crate) fn no_such_backend() -> Error {
    let names = DRIVERS.iter().map(|driver| driver.descriptor.name.to_owned());
    Error::config(format!("upstate reads the backends {}", listed(names.collect())))
        .hint(FOR_ANY_OTHER)
}

/// Reads the URL of a remote store.
pub(crate) fn parse_url(url: &str) -> Result<(Settings, Scope)> {
    let scheme = url.split_once("://").unwrap_or_default().0.to_ascii_lowercase();
    let driver = all_drivers().find(|driver| driver.descriptor.schemes.contains(&&*scheme));
    match driver.and_then(|driver| driver.parse_url) {
        Some(parse) => parse(url),
        None => Err(no_such_scheme()),
    }
}

fn no_such_scheme() -> Error {
    let remote = all_drivers().filter(|driver| driver.parse_url.is_some());
    let schemes = remote.map(|driver| match driver.descriptor.schemes {
        [plain, secure] if secure.strip_suffix('s') == Some(plain) => format!("{plain}(s)://"),
        _ => format!("{}://", driver.descriptor.scheme()),
    });
    let schemes = listed(schemes.chain(["file://".to_owned()]).collect());
    Error::usage(format!("upstate reads {schemes}")).hint(FOR_ANY_OTHER)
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
        for Driver { descriptor, .. } in all_drivers() {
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
                    // In a configuration `workspaces` is a block, which has no type.
                    let is_block = outer == "workspaces";
                    let wanted =
                        if is_block { AttributeType::Unknown } else { AttributeType::Object };
                    let outer = descriptor.attribute(outer).map(|it| it.of_type);
                    assert!(outer == Some(wanted), "{}", attribute.name);
                }
            }
            named.retain(|name| !descriptor.knows(name));
            assert_eq!(named, [""; 0], "in {}", descriptor.name);
        }
    }
}
