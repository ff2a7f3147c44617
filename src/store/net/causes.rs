//! What is behind the error of a client library, told by its type.

use std::error::Error;
use std::io;

pub(in crate::store) const CHECK_NETWORK: &str = "check the address and the network, and run again";

/// The error of type `T` that `error` is, or was caused by.
pub(in crate::store) fn find<'e, T: Error + 'static>(
    error: &'e (dyn Error + 'static),
) -> Option<&'e T> {
    if let Some(found) = error.downcast_ref() {
        return Some(found);
    }
    match error.downcast_ref::<io::Error>() {
        // Its `source` would pass over the error that it wraps.
        Some(wrapper) => find(wrapper.get_ref()?),
        None => find(error.source()?),
    }
}

/// Whether the server's certificate was refused, as it would be again.
pub(in crate::store) fn is_bad_certificate(error: &(dyn Error + 'static)) -> bool {
    use rustls::Error::{InvalidCertRevocationList, InvalidCertificate, NoCertificatesPresented};
    matches!(
        find(error),
        Some(InvalidCertificate(_) | InvalidCertRevocationList(_) | NoCertificatesPresented)
    )
}

/// The words of the deepest cause, which quote no URL.
pub(super) fn root(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
