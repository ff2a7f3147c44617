//! What many states share: clients, accounts and their tokens.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use crate::error::Result;
use crate::system::hold;

/// One value for each key, for the life of the process.
pub(in crate::store) struct Shared<T>(Mutex<BTreeMap<String, Arc<T>>>);

impl<T> Shared<T> {
    pub(in crate::store) const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub(in crate::store) fn get(
        &self,
        key: String,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let mut values = hold(&self.0);
        if let Some(value) = values.get(&key) {
            return Ok(Arc::clone(value));
        }
        Ok(Arc::clone(values.entry(key).or_insert(Arc::new(make()?))))
    }
}

/// A value that one thread fetches for all, and again shortly before it expires.
pub(in crate::store) struct Expiring<T>(Mutex<Option<Fetched<T>>>);

struct Fetched<T> {
    result: Result<Arc<T>>,
    stale_at: Option<SystemTime>,
}

impl<T> Expiring<T> {
    pub(in crate::store) fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// `fetch` gives the value and its end. A refusal is kept too, so that a fleet fails quickly.
    pub(in crate::store) fn get(
        &self,
        fetch: impl FnOnce() -> Result<(T, Option<SystemTime>)>,
    ) -> Result<Arc<T>> {
        let (mut cached, now) = (hold(&self.0), SystemTime::now());
        let fetched = match cached.take().filter(|it| it.stale_at.is_none_or(|end| now < end)) {
            Some(fetched) => fetched,
            None => match fetch() {
                Ok((value, end)) => {
                    let left = end.map(|end| end.duration_since(now).unwrap_or_default());
                    let stale_at = left.map(|left| now + left.mul_f64(0.75));
                    Fetched { result: Ok(Arc::new(value)), stale_at }
                }
                Err(error) if error.is_transient() => return Err(error),
                Err(error) => Fetched {
                    result: Err(error.before_any_effect()),
                    stale_at: Some(SystemTime::now() + Duration::from_secs(60)),
                },
            },
        };
        cached.insert(fetched).result.clone()
    }
}
