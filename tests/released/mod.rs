//! Holds today's code to every release that `testdata/released` records. Its README has the rules.

mod api;
mod bridge;
mod comparison;
mod corrections;
mod journals;
mod options;
mod providers;
mod reports;
mod scene;
mod server;

use std::fs;
use std::path::{Path, PathBuf};

/// The file or folder `name` in each release that has it.
fn in_each_release(name: &str) -> Vec<PathBuf> {
    let releases = entries(Path::new("testdata/released"));
    let paths = releases.iter().map(|release| release.join(name));
    let found: Vec<_> = paths.filter(|path| path.exists()).collect();
    assert!(!found.is_empty(), "no release has {name}");
    found
}

/// What the folder `name` holds, over all releases.
fn all_under(name: &str) -> Vec<PathBuf> {
    in_each_release(name).iter().flat_map(|folder| entries(folder)).collect()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let listing = fs::read_dir(folder).unwrap();
    let mut paths: Vec<_> = listing.map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty(), "{} is empty", folder.display());
    paths.sort();
    paths
}

/// Checks each recording in a thread that is named after it, so that every failure names its file.
fn check_each(recordings: &[PathBuf], check: impl Fn(&Path) + Sync) {
    let mut failed = Vec::new();
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for path in recordings {
            let builder = std::thread::Builder::new().name(path.display().to_string());
            threads.push((path, builder.spawn_scoped(scope, || check(path)).unwrap()));
        }
        for (path, thread) in threads {
            if thread.join().is_err() {
                failed.push(path);
            }
        }
    });
    assert!(failed.is_empty(), "these no longer hold: {failed:#?}");
}
