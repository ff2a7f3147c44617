//! Which workspaces a block means. Servers match loosely or ignore a filter, so each result is
//! checked again.

use serde_json::Value;

use super::descriptor::CLOUD;
use super::organization::{Organization, Workspace};
use crate::error::{Error, Result};
use crate::store::backend::{Entry, Page};
use crate::store::errors;
use crate::store::settings::{Settings, structured};
use crate::system::variable;

const ACTION: &str = "list its workspaces";
/// The most that HCP Terraform allows.
const PAGE_SIZE: &str = "100";

pub(super) enum Selection {
    Named(String),
    Matching(Filter),
}

#[derive(Default)]
pub(super) struct Filter {
    prefix: String,
    tags: Vec<String>,
    /// Tags that have a key and a value.
    bindings: Vec<(String, String)>,
    project: Option<String>,
}

impl Selection {
    pub(super) fn of(settings: &Settings) -> Result<Self> {
        if let Some(name) = settings.text("workspaces.name") {
            return Ok(Self::Named(name));
        }
        let prefix = settings.text("workspaces.prefix").unwrap_or_default();
        let mut filter =
            Filter { prefix, project: settings.text("workspaces.project"), ..Filter::default() };
        filter.take_tags(settings.value("workspaces.tags").map(structured).unwrap_or_default())?;
        let is_narrowed =
            !(filter.prefix.is_empty() && filter.tags.is_empty() && filter.bindings.is_empty());
        // A URL has no tool, and may well mean the whole organization.
        if is_narrowed || settings.tool.is_none() {
            return Ok(Self::Matching(filter));
        }
        let is_cloud = settings.descriptor.name == CLOUD.name;
        let remedy = if is_cloud { "name or tags, or TF_WORKSPACE" } else { "name or prefix" };
        let selected = variable("TF_WORKSPACE").filter(|_| is_cloud).map(Self::Named);
        selected.ok_or_else(|| {
            Error::config("nothing says which workspaces it has")
                .hint(format!("set their {remedy}"))
        })
    }

    /// The workspace's name, or a pattern.
    pub(super) fn label(&self) -> String {
        match self {
            Self::Named(name) => name.clone(),
            Self::Matching(filter) => format!("{}*", filter.prefix),
        }
    }

    pub(super) fn page(&self, organization: &Organization, number: Option<&str>) -> Result<Page> {
        match self {
            Self::Named(name) => {
                let entries = vec![Entry::named(organization.workspace(name)?.name)];
                Ok(Page { entries, next: None })
            }
            Self::Matching(filter) => filter.page(organization, number.unwrap_or("1")),
        }
    }
}

impl Filter {
    fn take_tags(&mut self, mut tags: Value) -> Result<()> {
        // Terraform's record of `init` has the value beside its type.
        if tags["type"].is_array() {
            tags = tags["value"].take();
        }
        let text = |tag: &Value| match tag {
            Value::String(text) => Ok(text.clone()),
            Value::Number(_) | Value::Bool(_) => Ok(tag.to_string()),
            _ => Err(Error::config("a workspace's tag is not a string").hint("correct it")),
        };
        match &tags {
            Value::Null => {}
            Value::Array(list) => self.tags = list.iter().map(text).collect::<Result<_>>()?,
            Value::Object(map) => {
                let pairs = map.iter().map(|(key, value)| Ok((key.clone(), text(value)?)));
                self.bindings = pairs.collect::<Result<_>>()?;
            }
            one => self.tags = text(one)?.split(',').map(str::to_owned).collect(),
        }
        Ok(())
    }

    fn page(&self, organization: &Organization, number: &str) -> Result<Page> {
        let project = self.project.as_ref().map(|it| project_id(organization, it)).transpose()?;
        let path = format!("{}/workspaces", organization.path());
        let query = self.query(number, project.as_deref());
        let response = organization.service.get(ACTION, &path, &query)?.ok()?;
        let mut listing: Value = response.json()?;
        let Value::Array(listed) = listing["data"].take() else {
            return Err(response.unexpected());
        };
        let mut entries = Vec::new();
        for data in listed {
            let workspace = organization.take(data, &response)?;
            if self.takes(organization, &workspace, project.as_deref())? {
                entries.push(Entry::named(workspace.name));
            }
        }
        let next = match &listing["meta"]["pagination"]["next-page"] {
            Value::Null => None,
            Value::Number(number) => Some(number.to_string()),
            _ => return Err(response.unexpected()),
        };
        Ok(Page { entries, next })
    }

    fn query(&self, page: &str, project: Option<&str>) -> Vec<(String, String)> {
        let plain = [
            ("page[size]", PAGE_SIZE),
            ("page[number]", page),
            ("search[name]", &self.prefix),
            ("search[tags]", &self.tags.join(",")),
            ("filter[project][id]", project.unwrap_or_default()),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
        let mut query: Vec<_> = plain.into_iter().filter(|(_, value)| !value.is_empty()).collect();
        for (place, (key, value)) in self.bindings.iter().enumerate() {
            query.push((format!("filter[tagged][{place}][key]"), key.clone()));
            query.push((format!("filter[tagged][{place}][value]"), value.clone()));
        }
        query
    }

    fn takes(
        &self,
        organization: &Organization,
        workspace: &Workspace,
        project: Option<&str>,
    ) -> Result<bool> {
        let names = workspace.attribute("tag-names").as_array();
        let has_name = |tag: &String| {
            let mut names = names.into_iter().flatten().filter_map(Value::as_str);
            names.any(|name| name.eq_ignore_ascii_case(tag))
        };
        let its_project = &workspace.data["relationships"]["project"]["data"]["id"];
        if !workspace.name.starts_with(&self.prefix) || project.is_some_and(|it| its_project != it)
        {
            return Ok(false);
        }
        let unmatched: Vec<&String> = self.tags.iter().filter(|tag| !has_name(tag)).collect();
        if unmatched.is_empty() && self.bindings.is_empty() {
            return Ok(true);
        }
        // A tag without a value may be a key too.
        let Some(bound) = bindings_of(organization, workspace)? else {
            if self.bindings.is_empty() {
                return Ok(false);
            }
            return Err(errors::failed(ACTION, "the server knows no tags with values")
                .hint("give the tags as a list"));
        };
        let has_key = |tag: &&String| bound.iter().any(|(key, _)| key == *tag);
        Ok(unmatched.iter().all(has_key) && self.bindings.iter().all(|it| bound.contains(it)))
    }
}

/// Those that it has from its project too. `None` on a server that has no such tags.
fn bindings_of(
    organization: &Organization,
    workspace: &Workspace,
) -> Result<Option<Vec<(String, String)>>> {
    let path = format!("{}/effective-tag-bindings", workspace.path());
    let Some(response) = organization.service.get(ACTION, &path, &[])?.found()? else {
        return Ok(None);
    };
    let listing: Value = response.json()?;
    let listed = listing["data"].as_array().ok_or_else(|| response.unexpected())?;
    let text = |it: &Value, name: &str| it["attributes"][name].as_str().unwrap_or("").to_owned();
    Ok(Some(listed.iter().map(|it| (text(it, "key"), text(it, "value"))).collect()))
}

/// Terraform drops the filter for a project that it does not find, and so takes other workspaces.
fn project_id(organization: &Organization, name: &str) -> Result<String> {
    let (path, query) = (organization.path() + "/projects", ("filter[names]".into(), name.into()));
    let response = organization.service.get("find its project", &path, &[query])?.ok()?;
    let listing: Value = response.json()?;
    let mut listed = listing["data"].as_array().into_iter().flatten();
    let found = listed.find(|it| it["attributes"]["name"] == name).and_then(|it| it["id"].as_str());
    found.map(str::to_owned).ok_or_else(|| {
        errors::failed(
            "find its project",
            "there is none of that name, or the token may not see it",
        )
        .hint("check the name")
    })
}
