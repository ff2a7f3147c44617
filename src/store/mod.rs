//! Where states live: list, read, lock, write.
//!
//! Each kind of store is a folder under [`backends`], with a [`Descriptor`] of its settings and a
//! [`Backend`](backend::Backend) that tries everything once. Retries, searches, Pulumi's layout and
//! the care around a write are the same for all, and are done above it.
//!
//! Every call blocks. The async runtime starts with the first request to a remote store.

mod address;
mod attribute;
mod backend;
pub(crate) mod backends;
mod customer_key;
mod descriptor;
pub(crate) mod errors;
mod gate;
pub(crate) mod interrupt;
mod lock_info;
mod locked;
mod login_file;
mod net;
mod pulumi;
mod recognise;
mod saved;
mod search;
mod settings;
mod tool;
mod url;

pub(crate) use address::{Address, Store};
pub(crate) use attribute::{Attribute, AttributeType, Secrecy};
pub(crate) use backend::{Object, Scope};
pub(crate) use backends::local;
pub(crate) use backends::{
    attributes_of, aws_account, block_descriptor, no_such_backend, parse_url, pulumi_cloud,
    via_tool,
};
pub(crate) use descriptor::Descriptor;
pub(crate) use lock_info::who;
pub(crate) use locked::{Locked, Locking, Written};
pub(crate) use net::runtime::start_runtime;
pub(crate) use pulumi::stacks_folder;
pub(crate) use recognise::Presence;
pub(crate) use saved::Saved;
pub(crate) use search::Found;
pub(crate) use settings::{LockStatus, Settings};
pub(crate) use tool::Tool;
pub(crate) use url::file_url_path;
