//! What each release's apply left behind: journals, backups, lock records, locks and states.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use md5::{Digest, Md5};
use pretty_assertions::assert_eq;
use serde::Deserialize;
use serde_json::json;

use super::scene::{Scene, Variables};
use super::server::Objects;
use super::{all_under, check_each};
use crate::support::{files, items, read_json};

#[derive(Deserialize)]
struct Case {
    /// The command that the release ran.
    apply: String,
    env: Variables,
    server_before: Objects,
    server_after: Objects,
}

#[test]
fn rollback_restores_every_byte_and_clears_every_lock() {
    check_each(&all_under("journals"), |folder| {
        let (case, scene) = as_the_release_left_it(folder);

        let report = scene.run("rollback --auto-approve --format json", &case.env).exits(0).json();

        assert!(!items(&report["states"]).is_empty());
        for state in items(&report["states"]) {
            assert_eq!(state["status"], "restored", "{state}");
        }
        assert_eq!(texts(&scene.sandbox.path("")), texts(&folder.join("before")));
        assert_eq!(scene.server.objects(), case.unlocked(&case.server_before));
        assert_eq!(lock_records(&scene), [""; 0]);
    });
}

#[test]
fn the_same_apply_opens_every_state_and_only_clears_the_locks() {
    check_each(&all_under("journals"), |folder| {
        let (case, scene) = as_the_release_left_it(folder);

        let report = scene.run(&format!("{} --format json", case.apply), &case.env).exits(0).json();

        assert!(!items(&report["states"]).is_empty());
        assert_eq!(texts(&scene.sandbox.path("")), texts(&folder.join("after")));
        assert_eq!(scene.server.objects(), case.unlocked(&case.server_after));
        assert_eq!(lock_records(&scene), [""; 0]);
    });
}

/// Shows that it is the record that clears a lock in the tests above.
#[test]
fn without_its_record_a_lock_stays() {
    let has_records = |folder: &PathBuf| !texts(&folder.join("data/locks")).is_empty();
    let locked: Vec<_> = all_under("journals").into_iter().filter(has_records).collect();
    assert!(!locked.is_empty());
    check_each(&locked, |folder| {
        let (case, scene) = as_the_release_left_it(folder);
        fs::remove_dir_all(scene.sandbox.data().join("locks")).unwrap();

        scene.run("rollback --auto-approve", &case.env).exits(1).says("locked");

        assert_eq!(scene.server.objects(), case.server_after);
    });
}

fn as_the_release_left_it(folder: &Path) -> (Case, Scene) {
    let case: Case = serde_json::from_value(read_json(folder.join("case.json"))).unwrap();
    let scene = Scene::new(&folder.join("after"), case.server_after.clone());
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    for (name, mut bytes) in files(&folder.join("data")) {
        if name.ends_with("journal.jsonl") || name.starts_with("locks/") {
            let text = String::from_utf8(bytes).unwrap();
            bytes = text.replace("{root}", &scene.root()).replace("{host}", &host).into_bytes();
        }
        let path = scene.sandbox.data().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    (case, scene)
}

impl Case {
    /// The states among `objects`, with their digests where DynamoDB keeps those, and no lock.
    fn unlocked(&self, objects: &Objects) -> Objects {
        let mut wanted = Objects::new();
        for name in self.server_before.keys() {
            let state = &objects[name];
            wanted.insert(name.clone(), state.clone());

            let id = format!("{}-md5", name.trim_start_matches("s3.test/"));
            if let Some(item) = self.server_after.keys().find(|item| item.ends_with(&id)) {
                let digest = hex::encode(Md5::digest(state));
                let value = json!({"LockID": {"S": id}, "Digest": {"S": digest}});
                wanted.insert(item.clone(), value.to_string());
            }
        }
        wanted
    }
}

/// The files under a folder. Git keeps no empty folder, so a missing one has none.
fn texts(folder: &Path) -> BTreeMap<String, String> {
    let found = if folder.exists() { files(folder) } else { BTreeMap::new() };
    found.into_iter().map(|(name, bytes)| (name, String::from_utf8(bytes).unwrap())).collect()
}

fn lock_records(scene: &Scene) -> Vec<String> {
    texts(&scene.sandbox.data().join("locks")).into_keys().collect()
}
