//! A temporary folder and a mock server, set up as they were when a release was recorded.

use std::collections::BTreeMap;
use std::path::Path;

use super::server::{Objects, Server};
use crate::support::{Ran, Sandbox};

pub(super) type Variables = BTreeMap<String, String>;

pub(super) struct Scene {
    pub(super) sandbox: Sandbox,
    pub(super) server: Server,
}

impl Scene {
    /// With a copy of the folder `files`, if there is one.
    pub(super) fn new(files: &Path, objects: Objects) -> Self {
        let sandbox = if files.exists() { Sandbox::with(files) } else { Sandbox::new() };
        Self { sandbox, server: Server::start(objects) }
    }

    /// The folder that a recording calls `{root}`, with no link in its path.
    pub(super) fn root(&self) -> String {
        let root = self.sandbox.data().parent().unwrap().canonicalize().unwrap();
        root.to_str().unwrap().to_owned()
    }

    pub(super) fn run(&self, line: &str, variables: &Variables) -> Ran {
        let root = self.root();
        let mut command = self.sandbox.command(line);
        command
            .env("UPSTATE_DATA_DIR", format!("{root}/data"))
            // This hides any provider that is installed on the machine.
            .env("XDG_DATA_DIRS", format!("{root}/data"))
            .env("HTTP_PROXY", format!("http://127.0.0.1:{}", self.server.port))
            .env("AWS_EC2_METADATA_DISABLED", "true");
        for (name, value) in variables {
            command.env(name, value.replace("{root}", &root));
        }
        Ran::of(command, "")
    }
}
