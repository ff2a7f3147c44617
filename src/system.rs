//! The environment, paths and threads, as the whole crate uses them.

use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// From this many bytes on, work on a state is worth a second thread.
pub(crate) const WORTH_A_THREAD: usize = 8 << 20;

/// A variable of the environment, unless it is empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The path in an environment variable. An empty one is as good as unset.
pub(crate) fn path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The path without `.` and `..`, judged by its text alone.
pub(crate) fn cleaned(path: &Path) -> PathBuf {
    let mut kept = Vec::new();
    for part in path.components() {
        match (part, kept.last()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => kept.truncate(kept.len() - 1),
            _ => kept.push(part),
        }
    }
    if kept.is_empty() { ".".into() } else { kept.iter().collect() }
}

/// An absolute path as it is spelt from the current folder, if it lies below that.
#[cfg(feature = "cli")]
pub(crate) fn from_here(path: &Path) -> &Path {
    let inside = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
    match inside {
        Some(inside) if inside.as_os_str().is_empty() => Path::new("."),
        Some(inside) => inside,
        None => path,
    }
}

#[cfg(feature = "cli")]
pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Locks a mutex even after a panic, which must fail one state and not the run.
pub(crate) fn hold<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `here` on this thread, and meanwhile `elsewhere` on another, or afterwards if the system
/// gives no thread.
pub(crate) fn in_parallel<A, B: Send>(
    here: impl FnOnce() -> A,
    elsewhere: impl FnOnce() -> B + Send,
) -> (A, B) {
    let elsewhere = Mutex::new(Some(elsewhere));
    let run = || hold(&elsewhere).take().expect("only one thread is given the work")();
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, run);
        let first = here();
        let second = match thread {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => run(),
        };
        (first, second)
    })
}
