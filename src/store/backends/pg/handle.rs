//! A row that is about to be replaced, under an advisory lock on its id.
//!
//! The lock belongs to a connection, so all that is done under it goes through that connection.

use bytes::Bytes;

use super::server::Connection;
use super::table::{Table, column};
use crate::error::{Error, ErrorKind, Result};
use crate::store::backend::{Handle, Holding, Object};
use crate::store::errors;

pub(super) struct OpenRow<'a> {
    table: &'a Table,
    workspace: &'a str,
    was_locked: bool,
    /// The connection that holds the lock, until it fails.
    holder: Option<Connection>,
}

impl<'a> OpenRow<'a> {
    pub(super) fn new(table: &'a Table, workspace: &'a str) -> Self {
        Self { table, workspace, was_locked: false, holder: None }
    }
}

fn as_text(state: &[u8]) -> Result<&str> {
    str::from_utf8(state)
        .map_err(|_| Error::new(ErrorKind::State, "PostgreSQL holds only states in UTF-8"))
}

impl Handle for OpenRow<'_> {
    /// Leaves alone the tools' lock for creating rows, which would keep them out of every row.
    fn lock(&mut self, _: &str, _: Option<&mut Object>) -> Result<()> {
        let sql = format!(
            "SELECT pg_try_advisory_lock(id), id::bigint FROM {} WHERE name = $1",
            self.table.relation()
        );
        let connection = self.table.server.connect()?;
        let mut rows = connection.query("lock it", &sql, &[self.workspace])?;
        let row = rows.pop().ok_or_else(errors::absent)?;
        if column(&row, 0)? {
            (self.was_locked, self.holder) = (true, Some(connection));
            return Ok(());
        }
        self.table.server.give_back(connection);
        let holder = format!("another session (advisory lock {})", column::<i64>(&row, 1)?);
        Err(errors::locked(&holder, None))
    }

    fn unlock(&mut self, _: &str, _: Holding) -> Result<()> {
        let Some(connection) = self.holder.take() else { return Ok(()) };
        // If this fails, closing the connection does the same.
        if connection.query("unlock it", "SELECT pg_advisory_unlock_all()", &[]).is_ok() {
            self.table.server.give_back(connection);
        }
        Ok(())
    }

    fn read(&mut self, _: Option<&Object>) -> Result<Option<Object>> {
        self.table.read(&mut self.holder, self.workspace)
    }

    fn put(&mut self, old: &Object, new: &Bytes) -> Result<()> {
        if self.was_locked && self.holder.is_none() {
            let message = "the connection that held its lock was lost";
            return Err(Error::new(ErrorKind::Store, message).hint("run again"));
        }
        let sql = format!(
            "UPDATE {} SET data = $3 WHERE name = $1 AND data = $2 RETURNING 1",
            self.table.relation()
        );
        let texts = [self.workspace, as_text(&old.bytes)?, as_text(new)?];
        let rows = self.table.query(&mut self.holder, "write it", &sql, &texts)?;
        if rows.is_empty() { Err(errors::changed()) } else { Ok(()) }
    }
}
