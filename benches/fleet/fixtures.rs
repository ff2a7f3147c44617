//! States to measure with, made from ones that Terraform 1.5.7 wrote.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

pub(crate) const STATE: &str = "terraform.tfstate";
pub(crate) const LOCK_FILE: &str = ".terraform.lock.hcl";

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Random,
    Aws,
}

impl Kind {
    pub(crate) const BOTH: [Self; 2] = [Self::Random, Self::Aws];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Random => "random",
            Self::Aws => "aws",
        }
    }

    pub(crate) fn file(self, name: &str) -> String {
        let folder = format!("{}/testdata/fleet/tf15-{}", env!("CARGO_MANIFEST_DIR"), self.name());
        fs::read_to_string(Path::new(&folder).join(name)).expect("recorded data")
    }

    /// The recorded state with only its resources that have a step due, and no password.
    fn due(self) -> Value {
        let mut state: Value = serde_json::from_str(&self.file(STATE)).expect("a state");
        let types = ["random_string", "aws_instance", "aws_eks_cluster"];
        resources(&mut state).retain(|it| types.iter().any(|name| it["type"] == *name));
        (state["outputs"], state["check_results"]) = (json!({}), Value::Null);
        state
    }

    /// Five instances: five strings, or the recorded network, cluster and server.
    pub(crate) fn small(self) -> String {
        match self {
            Self::Random => self.repeated(5),
            Self::Aws => self.file(STATE),
        }
    }

    /// About that many megabytes, with a step due on every resource.
    pub(crate) fn large(self, megabytes: usize) -> String {
        self.repeated(megabytes * 1_000_000 / (self.repeated(1000).len() / 1000))
    }

    fn repeated(self, count: usize) -> String {
        let mut state = self.due();
        let models = std::mem::replace(resources(&mut state), vec![json!("@")]);
        let print = |model: &Value| {
            let mut model = model.clone();
            model["name"] = json!("@");
            format!("{model:#}").replace('\n', "\n    ")
        };
        let models: Vec<String> = models.iter().map(print).collect();
        let copies =
            (0..count).map(|n| models[n % models.len()].replace("\"@\"", &format!("\"r{n}\"")));
        format!("{state:#}\n").replace("\"@\"", &copies.collect::<Vec<_>>().join(",\n    "))
    }
}

fn resources(state: &mut Value) -> &mut Vec<Value> {
    state["resources"].as_array_mut().expect("resources")
}

/// Folders `0` to `count - 1`, of the two kinds in turn, each with a state and a lock file.
pub(crate) fn write_fleet(root: &Path, count: usize) {
    let files = Kind::BOTH.map(|kind| (kind.small(), kind.file(LOCK_FILE)));
    for number in 0..count {
        let (state, lock_file) = &files[number % 2];
        // No two are alike, so that each needs its own backup.
        let state = state.replacen("\"lineage\": \"", &format!("\"lineage\": \"{number}-"), 1);
        write_module(&root.join(number.to_string()), &state, lock_file);
    }
}

pub(crate) fn write_file(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().expect("a folder")).expect("a folder");
    fs::write(path, text).expect("a file");
}

pub(crate) fn write_module(folder: &Path, state: &str, lock_file: &str) {
    write_file(&folder.join(STATE), state);
    write_file(&folder.join(LOCK_FILE), lock_file);
}

/// Each instance with its type, in order of address.
pub(crate) fn instances(folder: &Path) -> Vec<(Value, Value)> {
    let bytes = fs::read(folder.join(STATE)).expect("a state");
    let mut state: Value = serde_json::from_slice(&bytes).expect("a state");
    let resources = resources(&mut state);
    resources.sort_by_cached_key(|it| format!("{} {}", it["type"], it["name"]));
    let of_one = |resource: &Value| {
        let instances = resource["instances"].as_array().cloned().unwrap_or_default();
        instances.into_iter().map(|it| (resource["type"].clone(), it)).collect::<Vec<_>>()
    };
    resources.iter().flat_map(of_one).collect()
}

/// Whether the provider would make `fitted` of `ours` merely by fitting it to its schema.
pub(crate) fn fits(ours: &Value, fitted: &Value) -> bool {
    match (ours, fitted) {
        (Value::Null, Value::Array(items)) => items.is_empty(),
        (Value::Array(items), Value::Array(others)) => {
            items.len() == others.len() && items.iter().zip(others).all(|(a, b)| fits(a, b))
        }
        (Value::Object(_), Value::Object(members)) => {
            members.iter().all(|(key, member)| fits(&ours[key], member))
        }
        _ => ours == fitted,
    }
}
