//! A stack that is about to be imported.
//!
//! There is no lock to take, and an import replaces whatever is there. So the stack's version is
//! compared just before it, and afterwards shows whether an update slipped in between.

use std::time::{Duration, Instant};

use bytes::Bytes;
use http::Method;
use serde_json::Value;

use super::api::{Api, StackStatus};
use crate::error::{Error, ErrorKind, Result};
use crate::state::contents::contents;
use crate::store::backend::{Handle, Holding, Object};
use crate::store::url::segment;
use crate::store::{errors, lock_info};
use crate::text::shell_word;

const POLL_EVERY: Duration = Duration::from_millis(200);
const LONGEST_IMPORT: Duration = Duration::from_secs(300);

pub(super) struct OpenStack<'a> {
    api: &'a Api,
    name: &'a str,
    /// The version that was read.
    version: u64,
    import: Import,
}

/// How far the import has come. A call that is made again goes on from there.
#[derive(PartialEq)]
enum Import {
    NotSent,
    /// Its answer was lost.
    InDoubt,
    /// With the id of its update.
    Running(String),
    Done,
    /// It is known to have replaced the version that was read.
    Checked,
}

impl<'a> OpenStack<'a> {
    pub(super) fn new(api: &'a Api, name: &'a str) -> Self {
        Self { api, name, version: 0, import: Import::NotSent }
    }

    /// Its version, unless an update is running.
    fn version_at_rest(&self) -> Result<u64> {
        let StackStatus { version, current_operation } = self.api.status(self.name)?;
        let Some(operation) = current_operation else { return Ok(version) };
        let field =
            |name: &str| lock_info::shortened(operation[name].as_str().unwrap_or("unknown"));
        let holder = format!("{} ({})", field("author"), field("kind"));
        Err(errors::locked(&holder, Some("clear it with `pulumi cancel`".to_owned())))
    }

    fn start(&mut self, new: &Bytes) -> Result<()> {
        let version = match self.version_at_rest() {
            Err(error) if error.kind() == ErrorKind::Locked && self.import == Import::InDoubt => {
                return Err(errors::transient("write it", "an update or the import is running"));
            }
            Err(error) if error.kind() == ErrorKind::Locked => {
                return Err(error.with_kind(ErrorKind::Refused));
            }
            version => version?,
        };
        if version != self.version {
            if self.import == Import::NotSent {
                return Err(errors::changed());
            }
            return Ok(());
        }
        let before = std::mem::replace(&mut self.import, Import::InDoubt);
        let sent = self.api.ask("write it", Method::POST, (self.name, "/import"), |request| {
            request.header("content-type", "application/json").body(new.clone())
        });
        if sent.as_ref().is_err_and(|error| error.kind() == ErrorKind::Declined) {
            self.import = before;
        }
        self.import = Import::Running(sent?.text_at("/updateId")?);
        Ok(())
    }

    fn wait_for(&self, update: &str) -> Result<()> {
        let (rest, started) = (format!("/update/{}", segment(update)?), Instant::now());
        while started.elapsed() < LONGEST_IMPORT {
            let asked = self.api.ask("follow its import", Method::GET, (self.name, &rest), |it| it);
            match asked?.json::<Value>()?["status"].as_str() {
                Some("succeeded") => return Ok(()),
                Some("failed" | "cancelled") => {
                    return Err(errors::failed("write it", "the import failed")
                        .hint("`pulumi stack history` says more"));
                }
                _ => std::thread::sleep(POLL_EVERY),
            }
        }
        Err(errors::failed("write it", "the import does not end"))
    }

    /// The import must be the very next version. Whatever came after that was built on it.
    fn check_is_next(&self, new: &[u8]) -> Result<()> {
        let (next, now) = (self.version.saturating_add(1), self.api.status(self.name)?.version);
        if now == next && next > self.version && self.import == Import::Done {
            return Ok(());
        }
        if self.api.export(self.name, Some(next))?.is_some_and(|it| contents(&it) == contents(new))
        {
            return Ok(());
        }
        if now == next {
            return Err(errors::changed());
        }
        let stack = shell_word(self.name);
        let message = "an update came just before the import, which may have replaced its result";
        Err(Error::new(ErrorKind::Unconfirmed, message).hint(format!(
            "see `pulumi stack history -s {stack}`; `pulumi stack export -s {stack} --version {next}` \
             has that result, to import again"
        )))
    }

    fn finish(&mut self, new: &Bytes) -> Result<()> {
        if let Import::Running(update) = &self.import {
            self.wait_for(update)?;
            self.import = Import::Done;
        }
        self.check_is_next(new)?;
        self.import = Import::Checked;
        Ok(())
    }
}

impl Handle for OpenStack<'_> {
    fn lock(&mut self, _: &str, _: Option<&mut Object>) -> Result<()> {
        self.version_at_rest().map(drop)
    }

    fn unlock(&mut self, _: &str, _: Holding) -> Result<()> {
        Ok(())
    }

    /// The version is read first, so that the export is no older than it.
    fn read(&mut self, _: Option<&Object>) -> Result<Option<Object>> {
        if self.import == Import::NotSent {
            self.version = self.version_at_rest()?;
        }
        Ok(self.api.export(self.name, None)?.map(Object::from))
    }

    fn put(&mut self, _: &Object, new: &Bytes) -> Result<()> {
        if matches!(self.import, Import::NotSent | Import::InDoubt) {
            self.start(new)?;
        }
        self.finish(new).map_err(|error| match error.kind() {
            ErrorKind::Transient | ErrorKind::Changed => error,
            // Reading it back would show the import, and not what that may have replaced.
            _ => error.with_kind(ErrorKind::Unconfirmed),
        })
    }

    /// For an import that only reading it back has shown.
    fn after_put(&mut self, new: &[u8]) -> Result<()> {
        if self.import == Import::Checked { Ok(()) } else { self.check_is_next(new) }
    }
}
