//! A server for the API of Pulumi Cloud. Like the service, it guards an import against nothing.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::stores::wire::Message;

pub(crate) const PULUMI_TOKEN: &str = "hunter2-pulumi";
const PAGE_SIZE: usize = 5;

#[derive(Default)]
pub(crate) struct PulumiCloud {
    /// By `ORGANIZATION/PROJECT/STACK`.
    pub(crate) stacks: BTreeMap<String, Stack>,
}

#[derive(Default)]
pub(crate) struct Stack {
    /// The exports of versions 1, 2 and so on.
    pub(crate) versions: Vec<Vec<u8>>,
    pub(crate) is_updating: bool,
    pub(crate) fails_imports: bool,
    /// Whether the last import has been seen to run.
    was_polled: bool,
}

fn reply(body: Value) -> Message {
    Message::new(200).with("content-type", "application/json").body(body.to_string())
}

fn error(code: u16, message: &str) -> Message {
    Message { start: code.to_string(), ..reply(json!({"code": code, "message": message})) }
}

fn gzipped(bytes: &[u8]) -> Message {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    Message::new(200).with("content-encoding", "gzip").body(encoder.finish().unwrap())
}

impl PulumiCloud {
    pub(crate) fn stack(&mut self, name: &str) -> &mut Stack {
        self.stacks.entry(name.to_owned()).or_default()
    }

    pub(crate) fn answer(&mut self, request: &Message) -> Message {
        if request.header("authorization") != format!("token {PULUMI_TOKEN}") {
            return error(401, "Unauthorized");
        }
        let api_version = request.header("accept").strip_prefix("application/vnd.pulumi+");
        if api_version.and_then(|it| it.parse::<u32>().ok()) < Some(8) {
            return error(400, "this client cannot page");
        }
        let (path, query) = request.path_and_query();
        let parts: Vec<&str> = path.split('/').skip(1).collect();
        match (request.target().0, &parts[..]) {
            ("GET", ["api", "user"]) => reply(json!({"githubLogin": "me"})),
            ("GET", ["api", "capabilities"]) => reply(json!({"capabilities": []})),
            ("GET", ["api", "user", "stacks"]) => self.page(&query),
            (_, ["api", "stacks", rest @ ..]) if rest.len() >= 3 => {
                let (name, rest) = rest.split_at(3);
                match self.stacks.get_mut(&name.join("/")) {
                    Some(stack) => stack.answer(name, rest, request),
                    None => error(404, "Stack not found"),
                }
            }
            _ => error(404, "Not found"),
        }
    }

    fn page(&self, query: &BTreeMap<String, String>) -> Message {
        let start: usize = query.get("continuationToken").map_or(0, |it| it.parse().unwrap());
        let fits = |filter: &str, name: &str| query.get(filter).is_none_or(|it| it == name);
        let names = self.stacks.keys().map(|name| name.split('/').collect::<Vec<_>>());
        let mut names =
            names.filter(|it| fits("organization", it[0]) && fits("project", it[1])).skip(start);
        let stacks: Value = names.by_ref().take(PAGE_SIZE).map(|name| named(&name)).collect();
        let token = names.next().map(|_| (start + PAGE_SIZE).to_string());
        reply(json!({"stacks": stacks, "continuationToken": token}))
    }
}

fn named(name: &[&str]) -> Value {
    json!({"orgName": name[0], "projectName": name[1], "stackName": name[2]})
}

impl Stack {
    fn answer(&mut self, name: &[&str], rest: &[&str], request: &Message) -> Message {
        match (request.target().0, rest) {
            ("GET", []) => {
                let mut stack = named(name);
                stack["version"] = json!(self.versions.len());
                if self.is_updating {
                    stack["currentOperation"] =
                        json!({"kind": "update", "author": "ci@runner", "started": 1});
                }
                reply(stack)
            }
            ("GET", ["export"]) => {
                self.versions.last().map_or(reply(json!({"version": 3})), |it| gzipped(it))
            }
            ("GET", ["export", number]) => {
                let version = self.versions.get(number.parse::<usize>().unwrap() - 1);
                version.map_or(error(404, "Update not found"), |it| gzipped(it))
            }
            ("POST", ["import"]) => self.import(request),
            ("GET", ["update", "u-1"]) if !std::mem::replace(&mut self.was_polled, true) => {
                reply(json!({"status": "running", "events": [], "continuationToken": "more"}))
            }
            ("GET", ["update", "u-1"]) => {
                let status = if self.fails_imports { "failed" } else { "succeeded" };
                reply(json!({"status": status, "events": []}))
            }
            _ => error(404, "Not found"),
        }
    }

    /// It keeps the contents, and not the bytes.
    fn import(&mut self, request: &Message) -> Message {
        let mut body = request.body.clone();
        if request.header("content-encoding") == "gzip" {
            body.clear();
            GzDecoder::new(&request.body[..]).read_to_end(&mut body).unwrap();
        }
        let export: Value = serde_json::from_slice(&body).unwrap_or_default();
        let is_json = request.header("content-type") == "application/json";
        if !is_json || export["version"] != 3 || !export["deployment"].is_object() {
            return error(400, "Bad request");
        }
        if !self.fails_imports {
            self.versions.push(export.to_string().into_bytes());
        }
        self.was_polled = false;
        reply(json!({"updateId": "u-1"}))
    }
}
