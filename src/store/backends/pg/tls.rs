//! PostgreSQL's `sslmode`: `require` encrypts, `verify-ca` also checks who signed the server's
//! certificate, and `verify-full` also checks its name.

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::connection_string::Options;
use crate::error::{Error, Result};
use crate::store::net::tls::{self, Roots, Trust};
use crate::store::settings::Settings;

pub(super) fn connector(options: &Options, settings: &Settings) -> Result<MakeRustlsConnect> {
    let unreadable = |name: &str| {
        Error::config(format!("cannot read {name}")).hint("it must name a file in PEM")
    };
    let certificates = |name: &str| {
        let all = CertificateDer::pem_file_iter(settings.path(&options[name]))
            .and_then(Iterator::collect);
        all.map_err(|_| unreadable(name))
    };
    let mode = options["sslmode"].as_str();
    let roots = match options.get("sslrootcert").map(String::as_str) {
        _ if mode == "disable" => None,
        None if !mode.starts_with("verify") => None,
        None | Some("system") => Some(Roots::of_system()),
        Some(_) => Some(Roots::new(certificates("sslrootcert")?)),
    };
    let builder = tls::config(match roots {
        None => Trust::Anyone,
        Some(roots) if mode == "verify-full" => Trust::NamedAndSignedBy(roots),
        Some(roots) => Trust::SignedBy(roots),
    })?;
    let config = match options.get("sslkey") {
        Some(key) if options.contains_key("sslcert") => {
            let key = PrivateKeyDer::from_pem_file(settings.path(key))
                .map_err(|_| unreadable("sslkey"))?;
            let config = builder.with_client_auth_cert(certificates("sslcert")?, key);
            config
                .map_err(|_| Error::config("sslkey is not the key of sslcert").hint("check both"))?
        }
        _ => builder.with_no_client_auth(),
    };
    Ok(MakeRustlsConnect::new(config))
}
