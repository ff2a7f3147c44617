//! A limit on how many threads use something at once.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

use crate::system::hold;

pub(super) struct Gate {
    free: Mutex<usize>,
    freed: Condvar,
}

/// A place inside a [`Gate`], until it is dropped.
pub(super) struct Pass(Arc<Gate>);

impl Gate {
    pub(super) fn new(places: usize) -> Arc<Self> {
        Arc::new(Self { free: Mutex::new(places), freed: Condvar::new() })
    }

    pub(super) fn enter(self: &Arc<Self>) -> Pass {
        let waited = self.freed.wait_while(hold(&self.free), |free| *free == 0);
        *waited.unwrap_or_else(PoisonError::into_inner) -= 1;
        Pass(Arc::clone(self))
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        *hold(&self.0.free) += 1;
        self.0.freed.notify_one();
    }
}
