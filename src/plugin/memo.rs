//! Results that are worked out once, while other threads wait for that one only.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use crate::error::Result;
use crate::system::hold;

pub(super) struct Memo<T>(Mutex<HashMap<String, Slot<T>>>);

type Slot<T> = Arc<OnceLock<Result<T>>>;

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    pub(super) fn get(&self, key: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut cells = hold(&self.0);
        let cell = Arc::clone(cells.entry(key.to_owned()).or_default());
        drop(cells);
        cell.get_or_init(work).clone()
    }
}
