//! A folder to run the real program in, and small states to run it on.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use upstate::{Options, Plan};

pub(crate) const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
pub(crate) const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";

pub(crate) struct Sandbox {
    folder: TempDir,
    /// All that upstate has in its environment, beside its data folder.
    variables: Vec<(String, String)>,
}

pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn of(command: Command, stdin: impl Into<Vec<u8>>) -> Self {
        let output = assert_cmd::Command::from_std(command).write_stdin(stdin).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let code = output.status.code().expect("a signal ended it");
        Self { code, stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(all.contains(text), "{text:?} is not in:\n{all}");
        self
    }

    #[track_caller]
    pub(crate) fn never_says(self, text: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(!all.contains(text), "{text:?} is in:\n{all}");
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("{}{}", self.stdout, self.stderr))
    }

    /// The only state of a JSON report.
    #[track_caller]
    pub(crate) fn state(&self) -> Value {
        let report = self.json();
        assert_eq!(items(&report["states"]).len(), 1, "{}", self.stdout);
        report["states"][0].clone()
    }
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        let sandbox = Self { folder: TempDir::new().unwrap(), variables: Vec::new() };
        fs::create_dir(sandbox.path("")).unwrap();
        sandbox
    }

    /// With a copy of a folder's contents.
    pub(crate) fn with(folder: impl AsRef<Path>) -> Self {
        let sandbox = Self::new();
        for (name, bytes) in files(folder.as_ref()) {
            sandbox.write(&name, bytes);
        }
        sandbox
    }

    /// With states that are pending for random 3.9.0, each beside its lock file and unlike the others.
    pub(crate) fn pending(names: &[&str]) -> Self {
        let sandbox = Self::new();
        for name in names {
            sandbox.write(name, old_string().replace("\"l\"", &format!("{name:?}")));
            let lock = Path::new(name).with_file_name(".terraform.lock.hcl");
            sandbox.write(lock.to_str().unwrap(), lock_file("3.9.0"));
        }
        sandbox
    }

    /// The states that have been written once, by their serial.
    pub(crate) fn upgraded(&self) -> Vec<String> {
        let names = self.files().into_keys().filter(|name| name.ends_with(".tfstate"));
        names.filter(|name| self.json(name)["serial"] == 2).collect()
    }

    /// Runs upstate after `setup`, which is in the shell's language.
    pub(crate) fn run_after(&self, setup: &str, line: &str) -> Ran {
        Ran::of(self.command_after(setup, line), "")
    }

    pub(crate) fn command_after(&self, setup: &str, line: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args([
            "-c",
            &format!("{setup}; exec \"$0\" \"$@\""),
            env!("CARGO_BIN_EXE_upstate"),
        ]);
        command.args(line.split_whitespace()).current_dir(self.path(""));
        command.env_clear().env("UPSTATE_DATA_DIR", self.data());
        command
    }

    #[track_caller]
    pub(crate) fn roll_back_every_run(&self) {
        let list = self.run("runs list --format json").exits(0).json();
        let ids: Vec<_> =
            items(&list["runs"]).iter().map(|it| it["id"].as_str().unwrap()).collect();
        // PostgreSQL needs a moment to notice that a connection has ended.
        let ran = self.run(&format!("rollback {} --auto-approve -lock-timeout=3s", ids.join(" ")));
        ran.exits(if ids.is_empty() { 1 } else { 0 });
    }

    /// The temporary files and the locks among the states, and in the data folder.
    pub(crate) fn leftovers(&self) -> Vec<String> {
        let is_left = |name: &String| {
            name.ends_with(".tmp") || name.ends_with(".lock.info") || name.contains("locks/")
        };
        files(self.folder.path()).into_keys().filter(is_left).collect()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("work").join(name)
    }

    pub(crate) fn data(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn write_program(&self, name: &str, script: impl AsRef<[u8]>) {
        let draft = tempfile::NamedTempFile::new().unwrap();
        fs::write(&draft, script).unwrap();
        self.write(name, "");
        // Copied by another process: a file that this one has open for writing cannot be run, and a
        // test that forks meanwhile keeps it open.
        let mut copy = Command::new("cp");
        assert!(copy.arg(draft.path()).arg(self.path(name)).status().unwrap().success());
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Makes a folder a git repository, with all that it holds under the tag `v1`.
    pub(crate) fn commit_as_v1(&self, folder: &str) {
        for line in ["init -q", "add .", "commit -qm test", "tag v1"] {
            self.git(folder, line);
        }
    }

    pub(crate) fn git(&self, folder: &str, line: &str) {
        let mut command = Command::new("git");
        command.args(["-c", "user.name=test", "-c", "user.email=test@example.test"]);
        command.args(line.split(' ')).current_dir(self.path(folder)).env("HOME", self.data());
        Ran::of(command, "").exits(0);
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub(crate) fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub(crate) fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    pub(crate) fn files(&self) -> BTreeMap<String, Vec<u8>> {
        files(&self.path(""))
    }

    /// `line` is split at spaces.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_upstate"));
        command.args(line.split_whitespace()).current_dir(self.path(""));
        command.env_clear().env("UPSTATE_DATA_DIR", self.data()).envs(self.variables.clone());
        command
    }

    /// Sets a variable for every later run of upstate.
    pub(crate) fn exporting(mut self, name: &str, value: impl ToString) -> Self {
        self.variables.push((name.to_owned(), value.to_string()));
        self
    }

    pub(crate) fn run(&self, line: &str) -> Ran {
        self.feed(line, "")
    }

    pub(crate) fn feed(&self, line: &str, stdin: impl Into<Vec<u8>>) -> Ran {
        Ran::of(self.command(line), stdin)
    }

    pub(crate) fn run_with(&self, line: &str, variables: &[(&str, &str)]) -> Ran {
        let mut command = self.command(line);
        command.envs(variables.iter().copied());
        Ran::of(command, "")
    }
}

pub(crate) fn files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap);
    let found = entries.filter(|entry| entry.file_type().is_file()).map(|entry| {
        let name = entry.path().strip_prefix(folder).unwrap().to_str().unwrap().to_owned();
        (name, fs::read(entry.path()).unwrap())
    });
    found.collect()
}

pub(crate) fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

pub(crate) fn read_lines(path: impl AsRef<Path>) -> Vec<Value> {
    let text = fs::read_to_string(path).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

/// Every place in a document, as a JSON pointer.
pub(crate) fn places(value: &Value, here: String, found: &mut Vec<String>) {
    for (key, member) in value.as_object().into_iter().flatten() {
        places(member, format!("{here}/{}", key.replace('~', "~0").replace('/', "~1")), found);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        places(item, format!("{here}/{index}"), found);
    }
    found.push(here);
}

/// The `kind` of each change or note in a list.
pub(crate) fn kinds(list: &Value) -> Vec<&str> {
    items(list).iter().map(|it| it["kind"].as_str().unwrap()).collect()
}

/// A state with one resource, of the provider that its type starts with.
pub(crate) fn terraform_state(resource_type: &str, instances: Value) -> Value {
    let name = resource_type.split('_').next().unwrap();
    let namespace = if name == "cloudflare" { name } else { "hashicorp" };
    json!({
        "version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": "l", "outputs": {},
        "resources": [{
            "mode": "managed", "type": resource_type, "name": "a",
            "provider": format!("provider[\"registry.terraform.io/{namespace}/{name}\"]"),
            "instances": instances,
        }],
    })
}

/// A state that is pending for random 3.9.0.
pub(crate) fn old_string() -> String {
    let attributes = json!({"id": "none", "length": 7, "number": true, "result": "hunter2"});
    format!(
        "{:#}\n",
        terraform_state("random_string", json!([{"schema_version": 1, "attributes": attributes}]))
    )
}

pub(crate) fn lock_file(release: &str) -> String {
    format!(
        "provider \"registry.terraform.io/hashicorp/random\" {{\n  version = \"{release}\"\n}}\n"
    )
}

/// An export with a provider at release 5.35.0 and one resource.
pub(crate) fn pulumi_state(token: &str, outputs: Value) -> Value {
    let provider_type = format!("pulumi:providers:{}", token.split(':').next().unwrap());
    let provider = format!("urn:pulumi:dev::app::{provider_type}::default");
    json!({"version": 3, "deployment": {
        "manifest": {"time": "2024-01-01T00:00:00Z", "magic": "", "version": ""},
        "resources": [
            {"urn": provider, "custom": true, "id": "p", "type": provider_type, "inputs": {"version": "5.35.0"}},
            {
                "urn": format!("urn:pulumi:dev::app::{token}::a"), "custom": true,
                "id": outputs["id"].as_str().unwrap_or("own-id"), "type": token,
                "outputs": outputs, "provider": format!("{provider}::p"),
            },
        ],
    }})
}

/// An export that is pending with the flag on for aws.
pub(crate) fn old_trail() -> Value {
    let arn = "arn:aws:cloudtrail:us-east-1:123456789012:trail/audit";
    pulumi_state("aws:cloudtrail/trail:Trail", json!({"arn": arn, "id": "audit", "name": "audit"}))
}

pub(crate) fn targeting(provider: &str, release: &str) -> Options<'static> {
    Options::new().provider(provider, release.parse().unwrap())
}

pub(crate) fn plan(state: &Value, options: &Options<'_>) -> Plan {
    upstate::plan(format!("{state:#}").as_bytes(), options).unwrap()
}

/// A plan's status and the kinds of its changes and notes, as words.
pub(crate) fn verdict(plan: &Plan) -> String {
    let words = std::iter::once(json!(plan.status))
        .chain(plan.changes.iter().map(|change| json!(change.kind)))
        .chain(plan.notes.iter().map(|note| json!(note.kind)));
    words.map(|word| word.as_str().unwrap().to_owned()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub(crate) fn written(plan: &Plan) -> Value {
    serde_json::from_slice(plan.new_bytes().unwrap_or_else(|| panic!("{plan:?}"))).unwrap()
}

/// A format 4 state's instances by module, mode, type, name, index and deposed key.
pub(crate) fn instances(state: &Value) -> BTreeMap<String, Value> {
    let mut found = BTreeMap::new();
    for resource in items(&state["resources"]) {
        for instance in items(&resource["instances"]) {
            let [module, mode, kind, name] =
                ["module", "mode", "type", "name"].map(|key| &resource[key]);
            let key = json!([module, mode, kind, name, instance["index_key"], instance["deposed"]]);
            let mut instance = instance.clone();
            if instance["provider"].is_null() {
                instance["provider"] = resource["provider"].clone();
            }
            assert!(found.insert(key.to_string(), instance).is_none());
        }
    }
    found
}

/// Whether an upgraded password's hash, which is salted anew each time, is that of its result.
pub(crate) fn hash_verifies(attributes: &Value) -> bool {
    let hash = attributes["bcrypt_hash"].as_str().unwrap_or_default();
    let result = attributes["result"].as_str().unwrap_or_default();
    hash.starts_with("$2a$10$") && bcrypt::verify(result, hash).unwrap()
}
