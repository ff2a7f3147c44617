//! A server for the API of HCP Terraform, with one organization.
//!
//! It is as strict about a write as that service, and as loose about a listing as the laxest server.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use serde_json::{Value, json};

use crate::stores::wire::Message;

pub(crate) const TFE_TOKEN: &str = "hunter2-tfe";
/// Not the usual path, which a client must not assume.
const BASE: &str = "/remote/tfe/v2/";
const PAGE_SIZE: usize = 5;

#[derive(Default)]
pub(crate) struct Tfe {
    pub(crate) workspaces: BTreeMap<String, Workspace>,
    /// Where downloads are, if not on this host.
    pub(crate) archive: Option<String>,
    /// Like some servers, it does not say why a workspace is locked.
    pub(crate) hides_reasons: bool,
    /// Requests a second. It only names the limit.
    pub(crate) limit: Option<u32>,
    /// How many of the next requests are turned away.
    pub(crate) refusals: usize,
}

#[derive(Default)]
pub(crate) struct Workspace {
    pub(crate) versions: Vec<Vec<u8>>,
    /// The attributes of the last version that came through the API.
    pub(crate) last_sent: Value,
    pub(crate) lock: Option<Lock>,
    pub(crate) tags: Vec<String>,
    pub(crate) bindings: Vec<(String, String)>,
    pub(crate) project: String,
    /// The token may see it, but not its states.
    pub(crate) is_closed: bool,
    /// The release of Terraform that its runs use. Without one, they are local.
    pub(crate) runs: Option<&'static str>,
    /// A version whose bytes are yet to be uploaded.
    is_pending: bool,
}

pub(crate) struct Lock {
    pub(crate) reason: String,
    /// Whether it is that of the token's user.
    pub(crate) is_own: bool,
}

fn document(status: u16, document: Value) -> Message {
    Message::new(status).with("content-type", "application/vnd.api+json").body(document.to_string())
}

fn data(status: u16, data: Value) -> Message {
    document(status, json!({"data": data}))
}

fn error(status: u16, detail: &str) -> Message {
    document(status, json!({"errors": [{"status": status.to_string(), "title": detail}]}))
}

impl Tfe {
    pub(crate) fn workspace(&mut self, name: &str) -> &mut Workspace {
        self.workspaces.entry(name.to_owned()).or_default()
    }

    pub(crate) fn answer(&mut self, request: &Message) -> Message {
        let answer = match self.refusals.checked_sub(1) {
            Some(fewer) => {
                self.refusals = fewer;
                error(429, "too many requests").with("x-ratelimit-reset", 0.02)
            }
            None => self.route(request),
        };
        answer.with("x-ratelimit-limit", self.limit.unwrap_or(3000)).with("tfp-api-version", "2.6")
    }

    fn route(&mut self, request: &Message) -> Message {
        let (method, (path, query)) = (request.target().0, request.path_and_query());
        if path == "/.well-known/terraform.json" {
            let services = json!({"tfe.v2": BASE, "tfe.v2.1": BASE, "state.v2": BASE});
            return Message::new(200)
                .with("content-type", "application/json")
                .body(services.to_string());
        }
        if let Some(name) = path.strip_prefix("/upload/") {
            return self.workspace(name).upload(&request.body);
        }
        if path == "/discard" {
            return Message::new(200);
        }
        if request.header("authorization") != format!("Bearer {TFE_TOKEN}") {
            return error(401, "unauthorized");
        }
        if method == "POST" && request.header("content-type") != "application/vnd.api+json" {
            return error(415, "unsupported media type");
        }
        let parts: Vec<&str> = path.strip_prefix(BASE).unwrap_or(&path).split('/').collect();
        match (method, &parts[..]) {
            ("GET", ["state-versions", id]) => {
                data(200, json!({"id": id, "type": "state-versions"}))
            }
            ("GET", ["ping"]) => Message::new(204),
            ("GET", ["", "download", ..]) => self.download(&path),
            ("GET", ["organizations", "org", "entitlement-set"]) => {
                let attributes = json!({"operations": false, "state-storage": true});
                data(
                    200,
                    json!({"id": "org", "type": "entitlement-sets", "attributes": attributes}),
                )
            }
            ("GET", ["organizations", "org", "projects"]) => self.projects(),
            ("GET", ["organizations", "org", "workspaces"]) => self.page(query.get("page[number]")),
            ("GET", ["organizations", "org", "workspaces", name]) if self.has(name) => {
                data(200, self.describe(name))
            }
            (_, ["workspaces", id, rest @ ..]) => match id.strip_prefix("ws-") {
                Some(name) if self.has(name) => self.at_workspace(name, rest, request),
                _ => error(404, "not found"),
            },
            _ => error(404, "not found"),
        }
    }

    fn has(&self, name: &str) -> bool {
        self.workspaces.contains_key(name)
    }

    fn at_workspace(&mut self, name: &str, rest: &[&str], request: &Message) -> Message {
        let (described, current) = (self.describe(name), self.current_version(name));
        let workspace = self.workspace(name);
        match (request.target().0, rest) {
            // The tools change a workspace by merely opening it.
            ("PATCH", _) | (_, ["relationships", _])
                if request.header("user-agent").starts_with("upstate") =>
            {
                error(403, "forbidden")
            }
            ("PATCH", ["tag-bindings"]) => data(200, json!([])),
            ("POST", ["relationships", "tags"]) => Message::new(204),
            ("GET" | "PATCH", []) => data(200, described),
            ("GET", ["current-state-version"]) if !workspace.is_closed => {
                current.map_or(error(404, "not found"), |version| data(200, version))
            }
            ("GET", ["effective-tag-bindings" | "tag-bindings"]) => {
                let binding = |(key, value): &(String, String)| json!({"id": key, "type": rest[0], "attributes": {"key": key, "value": value}});
                data(200, workspace.bindings.iter().map(binding).collect())
            }
            ("POST", ["state-versions"]) => workspace.create(name, request),
            ("POST", ["actions", action]) => match workspace.act(action, &request.json()) {
                Ok(()) => data(200, self.describe(name)),
                Err(detail) => error(409, detail),
            },
            _ => error(404, "not found"),
        }
    }

    fn describe(&self, name: &str) -> Value {
        let workspace = &self.workspaces[name];
        let reason = workspace.lock.as_ref().filter(|_| !self.hides_reasons).map(|it| &it.reason);
        let current =
            self.current_version(name).map(|it| json!({"id": it["id"], "type": it["type"]}));
        json!({
            "id": format!("ws-{name}"), "type": "workspaces",
            "attributes": {
                "name": name, "locked": workspace.lock.is_some(), "locked-reason": reason,
                "execution-mode": if workspace.runs.is_some() { "remote" } else { "local" },
                "terraform-version": workspace.runs.unwrap_or("latest"),
                "tag-names": workspace.tags,
            },
            "relationships": {
                "project": {"data": {"id": format!("prj-{}", workspace.project), "type": "projects"}},
                "current-state-version": {"data": current},
            },
        })
    }

    /// It ignores every filter.
    fn page(&self, number: Option<&String>) -> Message {
        let number: usize = number.map_or(1, |it| it.parse().unwrap());
        let names = self.workspaces.keys().skip((number - 1) * PAGE_SIZE).take(PAGE_SIZE);
        let pages = self.workspaces.len().div_ceil(PAGE_SIZE);
        let next = (number < pages).then_some(number + 1);
        let pagination = json!({"current-page": number, "next-page": next, "total-pages": pages});
        let listed: Value = names.map(|name| self.describe(name)).collect();
        document(200, json!({"data": listed, "meta": {"pagination": pagination}}))
    }

    fn projects(&self) -> Message {
        let project = |Workspace { project, .. }: &Workspace| json!({"id": format!("prj-{project}"), "type": "projects", "attributes": {"name": project}});
        data(200, self.workspaces.values().map(project).collect())
    }

    fn current_version(&self, name: &str) -> Option<Value> {
        let number = self.workspaces[name].versions.len().checked_sub(1)?;
        let host = self.archive.as_deref().unwrap_or_default();
        Some(json!({
            "id": format!("sv-{name}-{number}"), "type": "state-versions",
            "attributes": {"hosted-state-download-url": format!("{host}/download/hunter2/{name}/{number}")},
        }))
    }

    pub(crate) fn download(&self, path: &str) -> Message {
        let [.., name, number] = path.split('/').collect::<Vec<_>>()[..] else { panic!("{path}") };
        Message::new(200).body(&self.workspaces[name].versions[number.parse::<usize>().unwrap()])
    }
}

impl Workspace {
    /// A lock belongs to a user, whichever of the user's programs took it.
    fn act(&mut self, action: &str, body: &Value) -> Result<(), &'static str> {
        match (action, &self.lock) {
            ("lock", None) => {
                let reason = body["reason"].as_str().unwrap_or_default().to_owned();
                self.lock = Some(Lock { reason, is_own: true });
            }
            ("lock", Some(_)) => return Err("The workspace is already locked."),
            ("unlock", Some(lock)) if !lock.is_own => return Err("It is locked by User ci."),
            ("unlock", Some(_)) if self.is_pending => return Err("A version is still pending."),
            (_, Some(_)) => self.lock = None,
            (_, None) => return Err("The workspace is not locked."),
        }
        Ok(())
    }

    fn create(&mut self, name: &str, request: &Message) -> Message {
        let version = &request.json()["data"];
        let sent = &version["attributes"];
        let current = self.versions.last().map(|bytes| Message::default().body(bytes).json());
        let is_next = |current: Value| {
            current["serial"].as_u64() < sent["serial"].as_u64()
                && current["lineage"] == sent["lineage"]
        };
        if version["type"] != "state-versions" || sent["force"] == true {
            return error(422, "invalid attribute");
        }
        if !self.lock.as_ref().is_some_and(|lock| lock.is_own) || !current.is_none_or(is_next) {
            return error(409, "conflict");
        }
        self.last_sent = sent.clone();
        let mut attributes = json!({"serial": sent["serial"]});
        match sent["state"].as_str() {
            Some(state) => {
                let stored = self.upload(&BASE64_STANDARD.decode(state).unwrap());
                if stored.start != "200" {
                    return stored;
                }
            }
            None => {
                self.is_pending = true;
                let host = format!("https://{}", request.header("host"));
                attributes["hosted-state-upload-url"] = json!(format!("{host}/upload/{name}"));
                attributes["hosted-json-state-upload-url"] = json!(format!("{host}/discard"));
            }
        }
        data(201, json!({"id": "sv-new", "type": "state-versions", "attributes": attributes}))
    }

    fn upload(&mut self, state: &[u8]) -> Message {
        let (sent, inside) = (&self.last_sent, Message::default().body(state).json());
        let is_as_announced = sent["md5"] == hex::encode(Md5::digest(state))
            && ["serial", "lineage"].iter().all(|name| sent[name] == inside[name]);
        if !is_as_announced {
            return error(422, "the state is not the one that was announced");
        }
        self.versions.push(state.to_vec());
        self.is_pending = false;
        Message::new(200)
    }
}
