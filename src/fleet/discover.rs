//! From the targets on the command line to the list of states.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::store::{Listed, Store, read_limited};

/// One state to work on.
pub(crate) struct Job {
    /// As the user would write it; `-` for standard input.
    pub(crate) path: PathBuf,
    /// Its place under `--out`.
    pub(super) relative: PathBuf,
    /// It is passed over in silence if it turns out to be some other JSON.
    pub(super) is_guess: bool,
    /// Set where the store is not to be asked: for a stream, or a known failure.
    pub(super) contents: Option<Result<Vec<u8>, String>>,
}

/// The states that the targets name or hold, each once. Folders in `skip` are not searched.
pub(crate) fn discover(store: &dyn Store, targets: &[PathBuf], skip: &[PathBuf]) -> Vec<Job> {
    let skip: Vec<PathBuf> = skip.iter().filter_map(|path| fs::canonicalize(path).ok()).collect();
    let mut jobs = Vec::new();
    // For each job, its path with the target's folder resolved; and those folders.
    let (mut places, mut folders) = (Vec::new(), Vec::new());
    // Two names for one file must not be in flight at once: they would share one `fcntl` lock.
    let mut seen = HashSet::new();
    for target in targets {
        let is_folder = target.is_dir() && target != Path::new("-");
        let (folder, found) = if is_folder {
            (target.as_path(), store.list(target, &skip))
        } else {
            let only = Listed { path: target.clone(), is_guess: false, error: None };
            (target.parent().unwrap_or(target), vec![only])
        };
        let resolved = fs::canonicalize(Path::new(".").join(folder)).unwrap_or_default();
        for Listed { path, is_guess, error } in found {
            let identity =
                fs::metadata(&path).map(|it| (it.dev(), it.ino())).map_err(|_| path.clone());
            if seen.insert(identity) {
                places.push(resolved.join(path.strip_prefix(folder).unwrap_or(&path)));
                let contents = error.map(|error| Err(error.to_string())).or_else(|| stream(&path));
                jobs.push(Job { path, relative: PathBuf::new(), is_guess, contents });
            }
        }
        folders.extend(Some(resolved).filter(|it| it.is_absolute()));
    }
    let holds_all = |root: &&Path| folders.iter().all(|folder| folder.starts_with(root));
    let root = folders.first().and_then(|first| first.ancestors().find(holds_all));
    for (job, place) in jobs.iter_mut().zip(places) {
        let inside = root.and_then(|root| place.strip_prefix(root).ok());
        job.relative = inside.or(place.file_name().map(Path::new)).unwrap_or(&place).to_owned();
    }
    jobs
}

/// The contents of a target that is not a file in the store.
fn stream(path: &Path) -> Option<Result<Vec<u8>, String>> {
    if path == Path::new("-") {
        return Some(read_limited(std::io::stdin().lock(), 0).map_err(|error| error.to_string()));
    }
    let remedy = "upstate reads files, folders and `-`; pipe in `state pull` or `stack export`";
    is_url(path).then(|| Err(format!("this is a URL, but {remedy}")))
}

fn is_url(path: &Path) -> bool {
    path.to_string_lossy().contains("://") && !path.exists()
}

/// How reports name a state. A URL may hold a password or a token, so only its scheme is shown.
pub(super) fn location(path: &Path) -> String {
    let text = path.to_string_lossy();
    match text.split_once("://") {
        Some((scheme, _)) if is_url(path) => format!("{scheme}://..."),
        _ => text.into_owned(),
    }
}
