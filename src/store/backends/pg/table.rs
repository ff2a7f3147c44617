//! The table of states, and the queries that read it.

use std::sync::Arc;

use bytes::Bytes;
use tokio_postgres::Row;
use tokio_postgres::types::FromSql;

use super::descriptor::{SCHEMA, TABLE};
use super::server::{Connection, Server};
use crate::error::{Error, Result};
use crate::state::{MAX_BYTES, StateError};
use crate::store::backend::Object;
use crate::store::settings::Settings;

pub(super) struct Table {
    pub(super) server: Arc<Server>,
    pub(super) schema: String,
    pub(super) name: String,
}

pub(super) fn column<'r, T: FromSql<'r>>(row: &'r Row, index: usize) -> Result<T> {
    row.try_get(index).map_err(|_| {
        Error::config("the table's columns are not those of the pg backend")
            .hint("check schema_name and table_name")
    })
}

impl Table {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            server: Server::of(settings)?,
            schema: settings.text("schema_name").unwrap_or_else(|| SCHEMA.to_owned()),
            name: settings.text("table_name").unwrap_or_else(|| TABLE.to_owned()),
        })
    }

    /// Its schema and its name, quoted for SQL.
    pub(super) fn relation(&self) -> String {
        [&self.schema, &self.name]
            .map(|name| format!("\"{}\"", name.replace('"', "\"\"")))
            .join(".")
    }

    /// Runs `sql` on the connection that holds a lock, or else on any.
    pub(super) fn query(
        &self,
        holder: &mut Option<Connection>,
        action: &'static str,
        sql: &str,
        texts: &[&str],
    ) -> Result<Vec<Row>> {
        let is_held = holder.is_some();
        let connection = match holder.take() {
            Some(connection) => connection,
            None => self.server.connect()?,
        };
        // A failure closes the connection, and so ends its lock.
        let rows = connection.query(action, sql, texts)?;
        if is_held {
            *holder = Some(connection);
        } else {
            self.server.give_back(connection);
        }
        Ok(rows)
    }

    pub(super) fn read(
        &self,
        holder: &mut Option<Connection>,
        workspace: &str,
    ) -> Result<Option<Object>> {
        let sql = format!(
            "SELECT CASE WHEN octet_length(data) <= {MAX_BYTES} THEN data END FROM {} \
             WHERE name = $1 AND data IS NOT NULL",
            self.relation()
        );
        let Some(row) = self.query(holder, "read it", &sql, &[workspace])?.pop() else {
            return Ok(None);
        };
        let data = column::<Option<String>>(&row, 0)?.ok_or(StateError::OVERSIZED)?;
        Ok(Some(Bytes::from(data).into()))
    }
}
