//! Registries, chains, attributes and their errors.

use std::borrow::Cow;

use serde_json::Value;
use upstate::{
    Attributes, ChainBuilder, Outcome, Property, ProviderBuilder, Registry, RegistryBuilder,
    RegistryError, Request, Scalar, Shape, StepError, Stored, UpgradeError,
};

type Step<T> = Result<T, StepError>;
type Upgrade = Result<Outcome, UpgradeError>;

const _: fn() -> RegistryBuilder = Registry::builder;
const _: fn() -> &'static Registry = Registry::built_in;
const _: fn(&Registry, &str, &str) -> Option<u64> = Registry::latest_version;
const _: fn(&Registry, Request<'_>, &mut Attributes) -> Upgrade = Registry::upgrade;
const _: fn(&Registry, &[u8]) -> Vec<u8> = Registry::answer;

const _: for<'b> fn(&'b mut RegistryBuilder, &str) -> &'b mut ProviderBuilder =
    RegistryBuilder::provider;
const _: fn(RegistryBuilder) -> Result<Registry, RegistryError> = RegistryBuilder::build;
const _: for<'b> fn(&'b mut ProviderBuilder, &str) -> &'b mut ChainBuilder =
    ProviderBuilder::resource;

const _: fn(&mut ChainBuilder, u64, u64) -> &mut ChainBuilder = ChainBuilder::gap;
const _: for<'b> fn(&'b mut ChainBuilder, u64, &'static str) -> &'b mut ChainBuilder =
    ChainBuilder::provider_only;
const _: for<'b> fn(&'b mut ChainBuilder, u64, &str, Property) -> &'b mut ChainBuilder =
    ChainBuilder::removes;

// A generic function is pinned by one that has its released bounds and no others.
fn _chain_builder<Edit: Fn(&mut Attributes) -> Step<()> + Send + Sync + 'static>() {
    let _: fn(&mut ChainBuilder, u64, Edit) -> &mut ChainBuilder = ChainBuilder::step;
    let _: fn(&mut ChainBuilder, u64, u64, Edit) -> &mut ChainBuilder = ChainBuilder::jump;
}

const _: fn() -> Shape = Shape::scalar;
const _: [fn(Shape) -> Shape; 3] = [Shape::list, Shape::single, Shape::map];
const _: fn(&str, Shape) -> Property = Property::new;
const _: fn(Property) -> Property = Property::not_secret;

fn _shape<'a, Fields: IntoIterator<Item = (&'a str, Property)>>() {
    let _: fn(Fields) -> Shape = Shape::block;
}

const _: fn(Value) -> Attributes = Attributes::from_json;
const _: fn(Attributes, [u8; 32]) -> Attributes = Attributes::with_seed;
const _: fn(&Attributes) -> Step<Value> = Attributes::to_json;
const _: fn(&Attributes, &str) -> Step<bool> = Attributes::contains;
const _: fn(&Attributes, &str) -> Step<bool> = Attributes::is_null;
const _: fn(&Attributes, &str) -> bool = Attributes::is_secret;
const _: fn(&Attributes, &str) -> Step<Option<Value>> = Attributes::get;
const _: fn(&Attributes, &str) -> Step<Option<String>> = Attributes::get_str;
const _: fn(&Attributes, &str) -> Step<Option<bool>> = Attributes::get_bool;
const _: fn(&Attributes, &str) -> Step<Option<i64>> = Attributes::get_i64;
const _: fn(&mut Attributes, &str) -> Step<Option<String>> = Attributes::take_str;
const _: fn(&mut Attributes, &str) -> Step<()> = Attributes::mark_secret;
const _: fn(&mut Attributes, &str) -> Step<()> = Attributes::remove;
const _: fn(&mut Attributes, &str) -> Step<()> = Attributes::unwrap_block;
const _: fn(&mut Attributes, &str) -> Step<()> = Attributes::ensure_block;
const _: fn(&mut Attributes, &str) -> Step<()> = Attributes::wrap_list;
const _: fn(&mut Attributes, &str) -> Step<()> = Attributes::unwrap_list;
const _: fn(&mut Attributes, &str, &str) -> Step<()> = Attributes::rename;
const _: fn(&mut Attributes, &str, &str) -> Step<()> = Attributes::copy;
const _: fn(&mut Attributes, &str, Scalar) -> Step<()> = Attributes::retype;
const _: fn(&mut Attributes, &str, &[&str]) -> Step<()> = Attributes::wrap_block;

fn _attributes<const N: usize, New, Edit, Keep>()
where
    New: Into<Value>,
    Edit: FnMut(&mut Attributes) -> Step<()>,
    Keep: FnMut(&str) -> bool,
{
    let _: fn(&mut Attributes) -> Step<[u8; N]> = Attributes::random_bytes::<N>;
    let _: fn(&mut Attributes, &str, New) -> Step<()> = Attributes::set;
    let _: fn(&mut Attributes, &str, New) -> Step<()> = Attributes::set_default;
    let _: fn(&mut Attributes, &str, Edit) -> Step<()> = Attributes::for_each;
    let _: fn(&mut Attributes, &str, Keep) -> Step<()> = Attributes::retain_keys;
}

const _: [Scalar; 3] = [Scalar::String, Scalar::Number, Scalar::Bool];

const _: fn(u64) -> Stored = Stored::At;
const _: [Stored; 2] = [Stored::Missing, Stored::Unmarked];

fn _request<'a>(_: Request<'a>) {
    let _: fn(&'a str, &'a str, Stored, u64) -> Request<'a> = Request::new;
    let _: fn(Request<'a>, bool) -> Request<'a> = Request::zero_default;
}

const _: Outcome = Outcome::Current;
const _: Outcome = Outcome::Upgraded { from: 0_u64, to: 1_u64 };
const _: Outcome = Outcome::HeldByFlag { from: 0_u64, to: 1_u64 };

const _: fn(&'static str) -> StepError = StepError::failed;
const _: StepError = StepError::Panicked;

fn _step_error<Path: Into<String>, Expected: Into<Cow<'static, str>>>(error: StepError) {
    let _: fn(Path, Expected) -> StepError = StepError::unexpected;
    match error {
        StepError::Unexpected { path, expected, .. } => {
            let _: (String, Cow<'static, str>) = (path, expected);
        }
        StepError::Occupied { path, .. }
        | StepError::NeedsSecret { path, .. }
        | StepError::Unreadable { path, .. } => {
            let _: String = path;
        }
        StepError::Failed { reason, .. } => {
            let _: &'static str = reason;
        }
        _ => {}
    }
}

fn _upgrade_error(error: UpgradeError) {
    match error {
        UpgradeError::NewerThanTarget { resource_type, stored, target, .. } => {
            let _: (String, u64, u64) = (resource_type, stored, target);
        }
        UpgradeError::NoStep { resource_type, from, .. } => {
            let _: (String, u64) = (resource_type, from);
        }
        UpgradeError::Step { resource_type, from, cause, .. } => {
            let _: (String, u64, StepError) = (resource_type, from, cause);
        }
        _ => {}
    }
}

fn _registry_error(error: RegistryError) {
    match error {
        RegistryError::DuplicateStep { resource_type, version, .. } => {
            let _: (String, u64) = (resource_type, version);
        }
        RegistryError::Gap { resource_type, from, to, .. } => {
            let _: (String, u64, u64) = (resource_type, from, to);
        }
        RegistryError::Backwards { resource_type, from, .. } => {
            let _: (String, u64) = (resource_type, from);
        }
        _ => {}
    }
}
