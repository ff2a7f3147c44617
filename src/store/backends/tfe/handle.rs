//! A workspace whose state is about to be replaced by a new version.
//!
//! Its lock has no id: it belongs to a user, and the same user's Terraform could release it. So
//! upstate puts its id into the reason, and releases only a lock that it knows to be its own.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use md5::{Digest, Md5};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::organization::{Organization, Workspace};
use crate::error::{Error, ErrorKind, Result};
use crate::store::backend::{Handle, Holding, Object};
use crate::store::{errors, lock_info};
use crate::text::shell_word;

pub(super) struct OpenWorkspace<'a> {
    organization: &'a Organization,
    name: &'a str,
    lock: OwnLock,
}

/// What this process's own requests tell of the lock.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OwnLock {
    NotHeld,
    Held,
    /// The answer to a request was lost.
    InDoubt,
}

/// What the workspace tells of it.
enum Holder {
    Nobody,
    Upstate,
    Another(String),
    /// The server gives no reason.
    Unknown,
}

/// What a new version has to repeat of its state. An encrypted state shows no outputs.
#[derive(Deserialize)]
struct Summary {
    serial: u64,
    lineage: Option<String>,
    outputs: Option<Map<String, Value>>,
}

impl<'a> OpenWorkspace<'a> {
    pub(super) fn new(organization: &'a Organization, name: &'a str) -> Self {
        Self { organization, name, lock: OwnLock::NotHeld }
    }

    fn holder(&self, id: &str) -> Result<Holder> {
        let workspace = self.organization.workspace(self.name)?;
        let kind = workspace.data["relationships"]["locked-by"]["data"]["type"].as_str();
        Ok(match workspace.attribute("locked-reason").as_str().filter(|it| !it.is_empty()) {
            _ if *workspace.attribute("locked") == false => Holder::Nobody,
            Some(reason) if reason.contains(id) => Holder::Upstate,
            _ if kind == Some("runs") => Holder::Another("a run".to_owned()),
            Some(reason) => Holder::Another(format!("someone ({})", lock_info::shortened(reason))),
            None => Holder::Unknown,
        })
    }

    fn refusal(&self, holder: &str) -> Error {
        errors::locked(holder, Some(self.unlock_by_hand("")))
    }
}

fn whose_is_unknown() -> Error {
    Error::new(ErrorKind::Store, "it is locked, and the server does not say whether by upstate")
}

impl Handle for OpenWorkspace<'_> {
    fn lock(&mut self, id: &str, _: Option<&mut Object>) -> Result<()> {
        let path = self.organization.path_of(self.name)? + "/actions/lock";
        let (user, host) = lock_info::who();
        let body = json!({"reason": format!("upstate {id} by {user}@{host}")});
        let before = std::mem::replace(&mut self.lock, OwnLock::InDoubt);
        let response = self.organization.service.post("lock it", &path, &body)?;
        if response.status < 500 {
            self.lock = before;
        }
        if response.status == 409 {
            match self.holder(id)? {
                Holder::Upstate => {}
                Holder::Nobody => return Err(errors::just_released()),
                Holder::Another(holder) => return Err(self.refusal(&holder)),
                Holder::Unknown if before == OwnLock::InDoubt => return Err(whose_is_unknown()),
                Holder::Unknown => return Err(self.refusal("someone")),
            }
        } else if response.status == 404 {
            return Err(errors::failed("lock it", "the token may not lock this workspace")
                .hint("check the credentials and what they are allowed")
                .before_any_effect());
        } else {
            response.ok()?;
        }
        self.lock = OwnLock::Held;
        Ok(())
    }

    fn unlock(&mut self, id: &str, _: Holding) -> Result<()> {
        if self.lock != OwnLock::Held {
            match self.holder(id)? {
                Holder::Upstate => {}
                Holder::Nobody | Holder::Another(_) => return Ok(()),
                Holder::Unknown => return Err(whose_is_unknown()),
            }
        }
        let path = self.organization.path_of(self.name)? + "/actions/unlock";
        let before = std::mem::replace(&mut self.lock, OwnLock::InDoubt);
        let response = self.organization.service.post("unlock it", &path, &json!({}))?;
        match response.status {
            // Someone has forced it open.
            409 => Ok(()),
            // It stays locked while the server finishes the new version.
            429 | 503 => {
                self.lock = before;
                Err(response.failure())
            }
            _ => response.ok().map(drop),
        }
    }

    fn unlock_by_hand(&self, _: &str) -> String {
        lock_info::force_unlock(&shell_word(&format!("{}/{}", self.organization.name, self.name)))
    }

    fn read(&mut self, seen: Option<&Object>) -> Result<Option<Object>> {
        self.organization.read(self.name, seen)
    }

    fn put(&mut self, old: &Object, new: &Bytes) -> Result<()> {
        let organization = self.organization;
        let is_overtaken = || -> Result<bool> {
            Ok(organization.current_version(self.name)?.is_none_or(|now| now.id != old.version))
        };
        if is_overtaken()? {
            return Err(errors::changed());
        }
        // Without `force`, the server refuses a serial that another writer has used meanwhile.
        let path = organization.path_of(self.name)? + "/state-versions";
        let response = organization.service.post("write it", &path, &new_version(new)?)?;
        match response.status {
            409 | 412 | 422 if is_overtaken()? => Err(errors::changed()),
            409 | 412 | 422 if self.lock != OwnLock::Held => {
                Err(response.failure().hint("it takes a state only under its lock"))
            }
            404 => {
                Err(errors::failed("write it", "the token may not write this workspace's states")
                    .hint("use a user's or a team's token that may")
                    .before_any_effect())
            }
            _ => response.ok().map(drop),
        }
    }

    fn after_put(&mut self, _: &[u8]) -> Result<()> {
        // The state is written, so a failure to look is no flaw of it.
        match self.organization.workspace(self.name) {
            Ok(workspace) if runs_too_old_a_tool(&workspace) => {
                let message = "its workspace runs a Terraform before 0.13, which cannot read it";
                Err(Error::new(ErrorKind::Store, message).hint("raise its version, or roll back"))
            }
            _ => Ok(()),
        }
    }
}

fn runs_too_old_a_tool(workspace: &Workspace) -> bool {
    let version = workspace.attribute("terraform-version").as_str().unwrap_or_default();
    let is_old = version.parse::<semver::Version>().is_ok_and(|it| (it.major, it.minor) < (0, 13));
    is_old && *workspace.attribute("execution-mode") != "local"
}

/// The state goes inline, since an upload that is left half done would block the unlock.
fn new_version(state: &[u8]) -> Result<Value> {
    let Summary { serial, lineage, outputs } = serde_json::from_slice(state)
        .map_err(|_| Error::new(ErrorKind::Refused, "it is no Terraform state with a serial"))?;
    let mut attributes = json!({
        "serial": serial,
        "md5": hex::encode(Md5::digest(state)),
        "state": BASE64_STANDARD.encode(state),
    });
    if let Some(lineage) = lineage {
        attributes["lineage"] = lineage.into();
    }
    if let Some(mut outputs) = outputs {
        for output in outputs.values_mut().filter_map(Value::as_object_mut) {
            output.entry("sensitive").or_insert(false.into());
        }
        let outputs = Value::from(outputs).to_string();
        attributes["json-state-outputs"] = BASE64_STANDARD.encode(outputs).into();
    }
    Ok(json!({"data": {"type": "state-versions", "attributes": attributes}}))
}
