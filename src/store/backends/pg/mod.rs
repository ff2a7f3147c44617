//! PostgreSQL: a row for each workspace.

mod connection_string;
mod descriptor;
mod handle;
mod server;
mod table;
mod tls;

use tokio_postgres::Row;

use crate::error::Result;
use crate::store::backend::{
    Backend, Driver, Entry, Handle, Object, Page, Part, Scope, Tool, Workspaces,
};
use crate::store::settings::Settings;
use crate::store::url::{self, decode};
use descriptor::{DESCRIPTOR, TABLE};
use handle::OpenRow;
use table::{Table, column};

pub(super) static DRIVER: Driver = Driver {
    descriptor: &DESCRIPTOR,
    open: |settings| Ok(Box::new(Table::new(settings)?)),
    parse_url: Some(parse_url),
};

/// `postgres://HOST/DATABASE[/SCHEMA[.TABLE][/WORKSPACE]]`. Of its query, what is no setting of
/// the backend belongs to the connection.
fn parse_url(text: &str) -> Result<(Settings, Scope)> {
    let mut url = url::parse("the URL", text)?;
    let mut settings = Settings::new(&DESCRIPTOR);
    let path = url.path().to_owned();
    let mut parts = path.trim_start_matches('/').splitn(3, '/');
    url.set_path(&format!("/{}", parts.next().unwrap_or_default()));
    let table = parts.next().unwrap_or_default();
    let (schema, table) = table.split_once('.').unwrap_or((table, ""));
    settings.set("schema_name", decode(schema)?.into())?;
    settings.set("table_name", decode(table)?.into())?;
    let query = url.query().unwrap_or_default().to_owned();
    let is_setting = |pair: &&str| pair.split_once('=').is_some_and(|it| DESCRIPTOR.knows(it.0));
    let (ours, theirs): (Vec<_>, Vec<_>) = query.split('&').partition(is_setting);
    url.set_query(Some(&theirs.join("&")));
    settings.set("conn_str", url.as_str().into())?;
    settings.set_query(&ours.join("&"))?;
    Ok((settings, Scope::Name(decode(parts.next().unwrap_or_default())?)))
}

impl Backend for Table {
    fn location(&self, name: &str) -> String {
        let table = if self.name == TABLE { String::new() } else { format!(".{}", self.name) };
        format!("postgres://{}/{}{table}/{name}", self.server.address, self.schema)
    }

    fn identity(&self) -> String {
        format!("pg {} {}", self.server.address, self.relation())
    }

    fn workspaces(&self, _: &Settings) -> Result<Workspaces> {
        Ok(Workspaces { default: "default".to_owned(), ..Workspaces::default() })
    }

    fn list(&self, prefix: &str, _: Option<&str>) -> Result<Page> {
        let sql = format!(
            "SELECT name, coalesce(octet_length(data), 0) FROM {} ORDER BY name",
            self.relation()
        );
        let entry = |row: &Row| {
            let size = column::<i32>(row, 1)?.unsigned_abs().into();
            Ok(Entry { name: column(row, 0)?, size, modified: None })
        };
        let rows = self.query(&mut None, "list it", &sql, &[])?;
        let mut entries = rows.iter().map(entry).collect::<Result<Vec<_>>>()?;
        entries.retain(|entry| entry.name.starts_with(prefix));
        Ok(Page { entries, next: None })
    }

    fn get(&self, name: &str, _: Part) -> Result<Option<Object>> {
        self.read(&mut None, name)
    }

    fn open<'a>(&'a self, name: &'a str, _: Tool) -> Result<Box<dyn Handle + 'a>> {
        Ok(Box::new(OpenRow::new(self, name)))
    }
}
