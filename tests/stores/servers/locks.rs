//! A colleague's locks.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::{Kind, Lock, Store};
use crate::stores::wire::Message;

impl Store {
    fn lock_file(&self, name: &str) -> String {
        format!(
            "{}.tflock",
            if self.kind == Kind::Gcs { name.trim_end_matches(".tfstate") } else { name }
        )
    }

    pub(crate) fn is_locked(&self, name: &str) -> bool {
        match self.kind {
            Kind::S3 | Kind::Gcs => self.bytes(&self.lock_file(name)).is_some(),
            Kind::DynamoDb => !self.item(name.to_owned()).is_null(),
            Kind::Azure => {
                self.call(self.object("HEAD", name, "")).header("x-ms-lease-status") == "locked"
            }
            Kind::Pg => {
                let free = format!(
                    "SELECT pg_try_advisory_xact_lock(id) FROM {}.states WHERE name = '{name}'",
                    self.name
                );
                // The server needs a moment to notice that a connection has ended.
                (0..5).all(|_| self.sql(&free) == "f")
            }
            Kind::Http => self.mocks().http.locks.contains_key(name),
            Kind::Tfe => self.mocks().tfe.workspace(name).lock.is_some(),
            Kind::Pulumi => self.mocks().pulumi.stack(name).is_updating,
        }
    }

    /// Takes a colleague's lock. PostgreSQL's lasts until the result is dropped.
    pub(crate) fn lock(&self, name: &str) -> Option<Background> {
        let id = "11111111-2222-3333-4444-555555555555";
        let info =
            json!({"ID": id, "Operation": "OperationTypeApply", "Who": "ci@runner"}).to_string();
        match self.kind {
            Kind::S3 | Kind::Gcs => self.put(&self.lock_file(name), info),
            Kind::DynamoDb => {
                let item =
                    json!({"LockID": {"S": format!("{}/{name}", self.name)}, "Info": {"S": info}});
                self.dynamodb("PutItem", json!({"Item": item}));
            }
            Kind::Azure => {
                let lease =
                    self.object("PUT", name, "?comp=lease").with("x-ms-lease-action", "acquire");
                self.call(lease.with("x-ms-lease-duration", -1).with("x-ms-proposed-lease-id", id))
                    .ok();
                let announce = self.object("PUT", name, "?comp=metadata").with("x-ms-lease-id", id);
                self.call(announce.with("x-ms-meta-terraformlockid", BASE64_STANDARD.encode(info)))
                    .ok();
            }
            Kind::Pg => {
                let mut psql = self.psql();
                let sql = format!(
                    "SELECT 'held', pg_advisory_lock(id) FROM {}.states WHERE name = '{name}'",
                    self.name
                );
                psql.args(["-c", &sql, "-f", "-"]);
                return Some(Background::until(psql, "held"));
            }
            Kind::Http => {
                self.mocks().http.locks.insert(name.to_owned(), Message::new("").body(info));
            }
            Kind::Tfe => {
                let lock = Lock { reason: "by ci@runner".to_owned(), is_own: false };
                self.mocks().tfe.workspace(name).lock = Some(lock);
            }
            Kind::Pulumi => self.mocks().pulumi.stack(name).is_updating = true,
        }
        None
    }
}

/// A program that waits for input, and ends when this is dropped.
pub(crate) struct Background(Child);

impl Background {
    /// Returns once it has printed `text`.
    pub(crate) fn until(mut command: Command, text: &str) -> Self {
        let mut child = Self(
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        let mut lines = BufReader::new(child.0.stdout.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains(text)), "it never said {text:?}");
        child
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.0.wait().ok();
    }
}
