//! A few connections to one PostgreSQL server, which all its states share.

use std::error::Error as _;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::task::AbortHandle;
use tokio_postgres::config::SslMode;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{connection_string, tls};
use crate::error::{Error, Result};
use crate::store::errors;
use crate::store::gate::{Gate, Pass};
use crate::store::net::cache::Shared;
use crate::store::net::causes::{self, CHECK_NETWORK};
use crate::store::net::runtime::{CONNECT_TIMEOUT, SILENCE, time_for, wait};
use crate::store::settings::Settings;
use crate::system::hold;

/// A server allows 100 by default, and has other users.
const CONNECTIONS: usize = 8;

pub(super) struct Server {
    /// `HOST:PORT/DATABASE`
    pub(super) address: String,
    config: Config,
    tls: MakeRustlsConnect,
    gate: Arc<Gate>,
    idle: Mutex<Vec<Session>>,
}

struct Session {
    client: Client,
    task: AbortHandle,
}

impl Drop for Session {
    fn drop(&mut self) {
        // Otherwise a query that is never answered would keep the socket, and its lock.
        self.task.abort();
    }
}

pub(super) struct Connection {
    session: Session,
    _pass: Pass,
}

impl Server {
    pub(super) fn of(settings: &Settings) -> Result<Arc<Self>> {
        static SERVERS: Shared<Server> = Shared::new();
        let text = settings.text("conn_str").unwrap_or_default();
        SERVERS.get(text.clone(), || {
            let options = connection_string::resolve(&text)?;
            let [host, port, user, database] =
                ["host", "port", "user", "dbname"].map(|it| &options[it]);
            let mut config = Config::new();
            config.host(host).user(user).dbname(database).application_name("upstate");
            config.port(
                port.parse().map_err(|_| Error::config("the port in conn_str must be a number"))?,
            );
            config.connect_timeout(CONNECT_TIMEOUT).keepalives_idle(Duration::from_secs(30));
            if let Some(password) = connection_string::password(&options) {
                config.password(password);
            }
            if let Some(text) = options.get("options") {
                config.options(text);
            }
            config.ssl_mode(match options["sslmode"].as_str() {
                _ if host.starts_with('/') => SslMode::Disable,
                "disable" => SslMode::Disable,
                "allow" | "prefer" => SslMode::Prefer,
                "require" | "verify-ca" | "verify-full" => SslMode::Require,
                _ => {
                    let message =
                        "sslmode must be disable, prefer, require, verify-ca or verify-full";
                    return Err(Error::config(message));
                }
            });
            Ok(Self {
                address: format!("{}:{port}/{database}", host.replace('/', "%2F")),
                config,
                tls: tls::connector(&options, settings)?,
                gate: Gate::new(CONNECTIONS),
                idle: Mutex::default(),
            })
        })
    }

    /// Waits for its turn.
    pub(super) fn connect(&self) -> Result<Connection> {
        let pass = self.gate.enter();
        let idle = hold(&self.idle).pop();
        let session = match idle {
            Some(session) if !session.client.is_closed() => session,
            _ => self.open_session()?,
        };
        Ok(Connection { session, _pass: pass })
    }

    fn open_session(&self) -> Result<Session> {
        let action = "connect to PostgreSQL";
        let connected = wait(SILENCE, async {
            let (client, connection) = self.config.connect(self.tls.clone()).await?;
            Ok(Session { client, task: tokio::spawn(connection).abort_handle() })
        });
        if let Some(Err(error)) = &connected
            && let Some(remedy) = self.remedy_in_settings(error)
        {
            return Err(errors::failed(action, &cause_of(error)).hint(remedy));
        }
        arrived(action, connected)
    }

    /// What to correct, if it was the client that would not go on.
    fn remedy_in_settings(&self, error: &tokio_postgres::Error) -> Option<&'static str> {
        let check_tls = "check sslmode and sslrootcert";
        if causes::is_bad_certificate(error) {
            return Some(check_tls);
        }
        if error.code().is_some() || error.source()?.is::<io::Error>() {
            return None;
        }
        // The server has no TLS, or wants a password. The client's error has no type to say which.
        match (self.config.get_password(), self.config.get_ssl_mode()) {
            (Some(_), _) => Some(check_tls),
            (None, SslMode::Require) => Some("set PGPASSWORD, or check sslmode"),
            (None, _) => Some("set PGPASSWORD"),
        }
    }

    /// It must hold no lock.
    pub(super) fn give_back(&self, connection: Connection) {
        hold(&self.idle).push(connection.session);
    }
}

impl Connection {
    pub(super) fn query(
        &self,
        action: &'static str,
        sql: &str,
        texts: &[&str],
    ) -> Result<Vec<Row>> {
        let typed: Vec<_> =
            texts.iter().map(|it| (it as &(dyn ToSql + Sync), Type::TEXT)).collect();
        tracing::debug!("asking to {action}");
        // A row arrives all at once, so the limit allows for a large one. Keepalives end it sooner.
        let limit = time_for((12 << 20) + texts.iter().map(|it| it.len()).sum::<usize>());
        arrived(action, wait(limit, self.session.client.query_typed(sql, &typed)))
    }
}

/// For an error that is not the server's.
fn cause_of(error: &tokio_postgres::Error) -> String {
    error.source().map_or_else(|| error.to_string(), ToString::to_string)
}

/// A server's message may quote a value, so only its code is used.
fn arrived<T>(
    action: &'static str,
    outcome: Option<Result<T, tokio_postgres::Error>>,
) -> Result<T> {
    let error = match outcome {
        Some(Ok(value)) => return Ok(value),
        Some(Err(error)) => error,
        None => {
            return Err(errors::transient(action, "the server does not answer").hint(CHECK_NETWORK));
        }
    };
    let Some(code) = error.code().map(|state| state.code()) else {
        return Err(errors::transient(action, &cause_of(&error)).hint(CHECK_NETWORK));
    };
    let is_transient = ["08", "40", "53", "57", "58"].iter().any(|class| code.starts_with(class));
    let (meaning, remedy) = match code {
        "28000" | "28P01" => ("the user or the password is refused", "check the credentials"),
        "3D000" => ("there is no such database", "check conn_str"),
        "3F000" | "42P01" => ("there is no such table", "check schema_name and table_name"),
        "42501" => ("permission is denied", "check what the user is allowed"),
        "25006" => ("the server is read-only", "connect to the primary"),
        _ if is_transient => ("the server is busy or going down", "run again later"),
        _ => ("the server refused", "see its log"),
    };
    let failure = if is_transient { errors::transient } else { errors::failed };
    Err(failure(action, &format!("{meaning} (SQLSTATE {code})")).hint(remedy))
}
