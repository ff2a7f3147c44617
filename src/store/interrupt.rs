//! Ctrl-C while states are being written: finish those in hand, unlock them, and begin no more.

use std::io;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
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
    for signal in [SIGINT, SIGTERM] {
        flag::register(signal, Arc::clone(&INTERRUPTED))?;
    }
    if !ignores_hangups() {
        flag::register(SIGHUP, Arc::clone(&INTERRUPTED))?;
    }
    // A write past `ulimit -f` is to fail like any other, and not end the process halfway.
    flag::register(SIGXFSZ, Arc::default())?;
    Ok(())
}

/// Whether this runs under `nohup`. Safe Rust cannot ask, but a child inherits what is ignored.
fn ignores_hangups() -> bool {
    let mut child = Command::new("/bin/sh");
    child.args(["-c", "kill -HUP $$"]).env_clear().status().is_ok_and(|status| status.success())
}

pub(crate) fn has_come() -> bool {
    INTERRUPTED.load(Ordering::SeqCst)
}

pub(crate) fn check() -> Result<()> {
    if has_come() {
        let message = "upstate was interrupted, and left it alone";
        return Err(Error::new(ErrorKind::Interrupted, message).hint("run again"));
    }
    Ok(())
}
