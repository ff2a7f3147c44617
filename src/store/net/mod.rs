//! Requests over HTTP: one try each, within time and size limits, and with no secret in an error.

pub(super) mod cache;
pub(super) mod causes;
pub(super) mod request;
pub(super) mod response;
pub(super) mod runtime;
pub(super) mod tls;
pub(super) mod transport;
