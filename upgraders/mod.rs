//! The built-in upgraders and catalogues, in a folder for each provider.
//!
//! A step is right when the real provider cannot tell its result from its own. The recorded
//! answers under `testdata/pairs` are the proof.

mod aws;
mod cloudflare;
pub(crate) mod faults;
mod google;
mod random;
mod schemas;
mod shared;
mod successors;

use std::sync::{LazyLock, OnceLock};

use crate::engine::catalogue::Catalogue;
use crate::engine::target::{Position, Release};
use crate::engine::{Attributes, Registry};
pub(crate) use schemas::shipped_schema;
pub(crate) use successors::Successors;

impl Registry {
    /// The upgraders that ship with upstate. `docs/catalogues.md` lists them.
    pub fn built_in() -> &'static Self {
        static BUILT_IN: LazyLock<Registry> = LazyLock::new(|| {
            let mut builder = Registry::builder();
            aws::register(builder.provider("aws"));
            cloudflare::register(builder.provider("cloudflare"));
            google::register(builder.provider("google"));
            random::register(builder.provider("random"));
            builder.build().expect("every test run builds these chains")
        });
        &BUILT_IN
    }

    /// Finishes what the built-in steps made of a Terraform instance: drops the attributes that
    /// `release` no longer has. Another registry's steps are to remove those themselves.
    pub(crate) fn drop_removed(
        &self,
        provider: &str,
        resource_type: &str,
        release: Option<&Release>,
        attributes: &mut Attributes,
    ) -> Leftovers {
        if !std::ptr::eq(self, Self::built_in()) {
            return Leftovers::AreFaults;
        }
        let catalogue = Recorded::named(provider).map(Recorded::catalogue);
        let Some((catalogue, release)) = catalogue.zip(release) else {
            return Leftovers::MayRemain;
        };
        let position = Position::of(release, catalogue);
        if let Some(entry) = catalogue.types.get(resource_type) {
            attributes.drop_removed(entry, position);
        }
        match position {
            Position::Recorded(_) => Leftovers::AreFaults,
            _ => Leftovers::MayRemain,
        }
    }
}

/// What a cross-test is to make of attributes that an upgrade leaves and the provider lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Leftovers {
    AreFaults,
    /// The release is not a recorded one, so only what it surely lacks was dropped.
    MayRemain,
}

/// A provider that has a catalogue.
pub(crate) struct Recorded {
    pub(crate) namespace: &'static str,
    pub(crate) name: &'static str,
    json: &'static str,
    parsed: OnceLock<Catalogue>,
}

static RECORDED: [Recorded; 7] = [
    Recorded::new("hashicorp", "aws", include_str!("aws/catalogue.json")),
    Recorded::new("hashicorp", "azurerm", include_str!("azurerm/catalogue.json")),
    Recorded::new("cloudflare", "cloudflare", include_str!("cloudflare/catalogue.json")),
    Recorded::new("hashicorp", "google", include_str!("google/catalogue.json")),
    Recorded::new("hashicorp", "kubernetes", include_str!("kubernetes/catalogue.json")),
    Recorded::new("hashicorp", "random", include_str!("random/catalogue.json")),
    Recorded::new("hashicorp", "tls", include_str!("tls/catalogue.json")),
];

impl Recorded {
    const fn new(namespace: &'static str, name: &'static str, json: &'static str) -> Self {
        Self { namespace, name, json, parsed: OnceLock::new() }
    }

    pub(crate) fn all() -> &'static [Self] {
        &RECORDED
    }

    /// By Terraform name.
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        Self::all().iter().find(|provider| provider.name == name)
    }

    /// Parsed on first use.
    pub(crate) fn catalogue(&self) -> &Catalogue {
        let parse = || Catalogue::parse(self.json).expect("every test run parses the catalogues");
        self.parsed.get_or_init(parse)
    }
}
