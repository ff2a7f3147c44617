//! An organization's workspaces, and their current states.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::service::Service;
use crate::error::{Error, ErrorKind, Result};
use crate::store::backend::Object;
use crate::store::errors;
use crate::store::net::response::Response;
use crate::store::settings::Settings;
use crate::store::url::segment;
use crate::system::hold;

pub(super) struct Organization {
    pub(super) service: Arc<Service>,
    pub(super) name: String,
    /// The workspaces' ids, by their names.
    ids: Mutex<HashMap<String, String>>,
}

/// A workspace as the API describes it.
pub(super) struct Workspace {
    pub(super) name: String,
    id: String,
    pub(super) data: Value,
}

pub(super) struct StateVersion {
    pub(super) id: String,
    /// Unset until the server has stored its bytes.
    download: Option<String>,
}

impl Workspace {
    pub(super) fn attribute(&self, name: &str) -> &Value {
        &self.data["attributes"][name]
    }

    /// From the API's base.
    pub(super) fn path(&self) -> String {
        format!("workspaces/{}", self.id)
    }
}

impl Organization {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        let name = settings.plain_name("organization")?;
        Ok(Self { service: Service::of(settings)?, name, ids: Mutex::default() })
    }

    /// From the API's base.
    pub(super) fn path(&self) -> String {
        format!("organizations/{}", self.name)
    }

    /// Reads one workspace of an answer, and remembers its id.
    pub(super) fn take(&self, data: Value, response: &Response) -> Result<Workspace> {
        let both = data["attributes"]["name"].as_str().zip(data["id"].as_str());
        let (name, id) = both.ok_or_else(|| response.unexpected())?;
        let (name, id) = (name.to_owned(), segment(id)?);
        hold(&self.ids).insert(name.clone(), id.clone());
        Ok(Workspace { name, id, data })
    }

    pub(super) fn workspace(&self, name: &str) -> Result<Workspace> {
        let path = format!("{}/workspaces/{}", self.path(), segment(name)?);
        let Some(response) = self.service.get("find its workspace", &path, &[])?.found()? else {
            let message = "there is no such workspace, or the token may not see it";
            return Err(Error::new(ErrorKind::Declined, message)
                .hint("check the names and the token, since upstate creates no workspace"));
        };
        self.take(response.json::<Value>()?["data"].take(), &response)
    }

    /// The workspace's own path, from the API's base.
    pub(super) fn path_of(&self, name: &str) -> Result<String> {
        let known = hold(&self.ids).get(name).map(|id| format!("workspaces/{id}"));
        known.map_or_else(|| Ok(self.workspace(name)?.path()), Ok)
    }

    pub(super) fn current_version(&self, name: &str) -> Result<Option<StateVersion>> {
        let path = format!("{}/current-state-version", self.path_of(name)?);
        let Some(response) = self.service.get("read it", &path, &[])?.found()? else {
            return self.check_has_no_state(name).map(|()| None);
        };
        let download = response.text_at("/data/attributes/hosted-state-download-url").ok();
        let download = download.filter(|address| !address.is_empty());
        Ok(Some(StateVersion { id: response.text_at("/data/id")?, download }))
    }

    /// HCP Terraform gives the same answer to a token that may not read the state.
    fn check_has_no_state(&self, name: &str) -> Result<()> {
        let workspace = self.workspace(name)?;
        let has_one = workspace.data["relationships"]["current-state-version"]["data"].is_object();
        if has_one || workspace.attribute("permissions")["can-read-state-versions"] == false {
            return Err(errors::failed(
                "read it",
                "the token may not read this workspace's states",
            )
            .hint("check the credentials and what they are allowed")
            .before_any_effect());
        }
        Ok(())
    }

    /// The bytes come from `seen` if that is of the current version.
    pub(super) fn read(&self, name: &str, seen: Option<&Object>) -> Result<Option<Object>> {
        let Some(StateVersion { id, download }) = self.current_version(name)? else {
            return Ok(None);
        };
        if let Some(seen) = seen.filter(|seen| seen.version == id) {
            return Ok(Some(seen.clone()));
        }
        let pending = || errors::transient("read it", "its newest version is not stored yet");
        let address = download.ok_or_else(|| pending().hint("run again later"))?;
        Ok(Some(Object { version: id, ..self.service.download(&address)?.into() }))
    }
}
