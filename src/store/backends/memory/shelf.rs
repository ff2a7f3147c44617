//! What an in-memory store holds, and a test's own way into it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use crate::error::Result;
use crate::system::hold;

/// The objects and locks of one store.
#[derive(Default)]
pub(crate) struct Shelf {
    contents: Mutex<Contents>,
    observer: Mutex<Option<Arc<Observer>>>,
}

#[derive(Default)]
pub(crate) struct Contents {
    pub(super) objects: BTreeMap<String, Versioned>,
    /// The id that each locked state is locked under.
    pub(crate) locks: BTreeMap<String, String>,
    /// How many writes there have been. It serves as a version and as a time.
    clock: i64,
}

#[derive(Clone)]
pub(super) struct Versioned {
    pub(super) bytes: Bytes,
    pub(super) version: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Call {
    List,
    Download,
    /// Asks only for an object's version.
    Look,
    Lock,
    Unlock,
    Put,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Before,
    /// The call has taken effect, and its answer is on the way.
    After,
}

type Observer = dyn Fn(Call, Phase) -> Result<()> + Send + Sync;

impl Contents {
    pub(crate) fn put(&mut self, name: &str, bytes: impl Into<Bytes>) {
        self.clock += 1;
        self.objects
            .insert(name.to_owned(), Versioned { bytes: bytes.into(), version: self.clock });
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.objects.remove(name);
    }

    pub(crate) fn all(&self) -> BTreeMap<String, Vec<u8>> {
        self.objects.iter().map(|(name, object)| (name.clone(), object.bytes.to_vec())).collect()
    }
}

impl Shelf {
    /// The one of this name, which is empty at first and lasts as long as the process.
    pub(crate) fn named(name: &str) -> Arc<Self> {
        static SHELVES: Mutex<BTreeMap<String, Arc<Shelf>>> = Mutex::new(BTreeMap::new());
        Arc::clone(hold(&SHELVES).entry(name.to_owned()).or_default())
    }

    /// Goes past the backend, as another tool would.
    pub(crate) fn directly<T>(&self, work: impl FnOnce(&mut Contents) -> T) -> T {
        work(&mut hold(&self.contents))
    }

    /// From now on `observer` is told of each of the backend's calls, and can make it fail.
    pub(crate) fn observe(
        &self,
        observer: impl Fn(Call, Phase) -> Result<()> + Send + Sync + 'static,
    ) {
        *hold(&self.observer) = Some(Arc::new(observer));
    }

    pub(super) fn call<T>(&self, call: Call, work: impl FnOnce(&mut Contents) -> T) -> Result<T> {
        let observer = hold(&self.observer).clone();
        let tell = |phase| observer.as_ref().map_or(Ok(()), |observer| observer(call, phase));
        tell(Phase::Before)?;
        let answer = self.directly(work);
        tell(Phase::After)?;
        Ok(answer)
    }
}
