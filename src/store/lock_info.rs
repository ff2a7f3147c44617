//! What a lock says about its holder, in the forms that Terraform and Pulumi write.

use serde_json::{Value, json};

use super::errors;
use crate::error::Error;

const OPERATION: &str = "upstate";

/// The user and the machine, for a lock to name.
pub(crate) fn who() -> (String, String) {
    let user = std::env::var("USER").unwrap_or_else(|_| rustix::process::getuid().to_string());
    (user, rustix::system::uname().nodename().to_string_lossy().into_owned())
}

/// OpenTofu's `force-unlock` clears a DynamoDB lock only if this is, byte for byte, what Go would
/// write: these keys in this order, no fraction of a second that ends in zero, and Go's escapes.
pub(super) fn terraform(id: &str, path: &str) -> String {
    let (user, host) = who();
    let info = json!({
        "ID": id,
        "Operation": OPERATION,
        "Info": "",
        "Who": format!("{user}@{host}"),
        "Version": env!("CARGO_PKG_VERSION"),
        "Created": jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
        "Path": path,
    });
    let escape =
        |text: String, letter: char| text.replace(letter, &format!("\\u{:04x}", u32::from(letter)));
    ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(info.to_string(), escape)
}

/// What a lock's holder says of itself, which may be of any length.
pub(super) fn shortened(text: &str) -> String {
    text.chars().take(100).collect()
}

pub(super) fn pulumi() -> String {
    let (username, hostname) = who();
    let lock = json!({
        "pid": std::process::id(),
        "username": username,
        "hostname": hostname,
        "timestamp": jiff::Timestamp::now().to_string(),
    });
    lock.to_string()
}

pub(super) fn force_unlock(id: &str) -> String {
    format!("clear it with `terraform force-unlock {id}` (or tofu) in its working directory")
}

/// Terraform's lock info, as someone wrote it.
pub(super) struct Holder(Value);

impl Holder {
    pub(super) fn of(info: &[u8]) -> Self {
        Self(serde_json::from_slice(info).unwrap_or_default())
    }

    /// Its id, if that is safe to paste into a shell.
    pub(super) fn id(&self) -> Option<&str> {
        let is_plain = |id: &&str| id.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-');
        self.0["ID"].as_str().filter(|id| (1..=64).contains(&id.len())).filter(is_plain)
    }

    pub(super) fn name(&self) -> String {
        let field = |name| self.0[name].as_str().map(shortened);
        match (field("Who"), field("Operation"), field("Created")) {
            (Some(who), Some(operation), Some(time)) => format!("{who} ({operation}) since {time}"),
            (Some(who), Some(operation), None) => format!("{who} ({operation})"),
            _ => "another process".to_owned(),
        }
    }

    pub(super) fn is_upstate(&self) -> bool {
        self.0["Operation"] == OPERATION
    }

    /// Whether the lock is the one that was taken under `id`, perhaps by a try whose answer was lost.
    pub(super) fn is(&self, id: &str) -> bool {
        self.id() == Some(id)
    }

    /// The error for a state that this holder has locked, where `force-unlock` would clear it.
    pub(super) fn refusal(&self) -> Error {
        errors::locked(&self.name(), self.id().map(force_unlock))
    }
}
