//! Ctrl-C while states are being written: finish those in hand, unlock them, and begin no more.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

use crate::error::{Error, ErrorKind, Result};

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on a signal only makes [`check`] fail. A second Ctrl-C ends the process.
pub(crate) fn defer() -> Result<()> {
    register()
        .map_err(|error| Error::new(ErrorKind::Io, "cannot prepare for Ctrl-C").caused_by(error))
}

fn register() -> io::Result<()> {
    flag::register_conditional_default(SIGINT, Arc::clone(&INTERRUPTED))?;
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        flag::register(signal, Arc::clone(&INTERRUPTED))?;
    }
    Ok(())
}

pub(crate) fn check() -> Result<()> {
    if INTERRUPTED.load(Ordering::SeqCst) {
        let message = "upstate was interrupted, and left it alone";
        return Err(Error::new(ErrorKind::Interrupted, message).hint("run again"));
    }
    Ok(())
}
