//! Runs `tofu` or `terraform` in an initialised directory. It never runs `init`, and selects no
//! workspace for good.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock};

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::plugin::user_tool::{NAMES, on_the_path, reason_in};
use crate::store::errors;
use crate::store::gate::Gate;
use crate::store::settings::Settings;
use crate::system::in_parallel;

/// Each takes about 100 MB.
static RUNNING: LazyLock<Arc<Gate>> = LazyLock::new(|| Gate::new(8));

pub(super) struct Runner {
    /// An absolute path.
    pub(super) folder: PathBuf,
    program: &'static str,
}

impl Runner {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        // A saved plan may come from anyone, and must not name another program.
        let named = settings.required("program")?;
        let program = NAMES.into_iter().find(|name| *name == named);
        let program =
            program.ok_or_else(|| Error::config("the tool is neither tofu nor terraform"))?;
        let folder = settings.folder.canonicalize().unwrap_or_else(|_| settings.folder.clone());
        Ok(Self { folder, program })
    }

    /// Gives what it printed. `action` completes "cannot ...".
    pub(super) fn run(
        &self,
        action: &'static str,
        workspace: &str,
        arguments: &[&str],
        input: &[u8],
    ) -> Result<Vec<u8>> {
        let program = on_the_path(self.program).ok_or_else(|| {
            errors::failed(action, &format!("`{}` is not on the PATH", self.program))
                .hint("install it, or name the other with --via-tool=NAME")
        })?;
        let mut command = Command::new(std::path::absolute(program).map_err(errors::io(action))?);
        command.args(arguments).current_dir(&self.folder).env("TF_WORKSPACE", workspace);
        command.env("CHECKPOINT_DISABLE", "1").env("TF_INPUT", "0");
        // Ctrl-C must not stop it between its lock and its unlock.
        command
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let _pass = RUNNING.enter();
        tracing::debug!(tool = self.program, "asked to {action}");
        let mut child = command.spawn().map_err(errors::io(action))?;
        let stdin = child.stdin.take();
        // If it stops reading, its own error says why.
        let feed = move || stdin.map(|mut stdin| stdin.write_all(input).ok());
        let (_, output) = in_parallel(feed, || child.wait_with_output());
        let output = output.map_err(|error| errors::failed(action, &error.to_string()))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let reason = reason_in(&String::from_utf8_lossy(&output.stderr));
        let command = format!("{} {}", self.program, arguments[..2].join(" "));
        Err(errors::failed(action, &format!("`{command}` says: {reason}")))
    }

    pub(super) fn workspaces(&self) -> Result<Vec<String>> {
        let listed =
            self.run("list its workspaces", "", &["workspace", "list", "-no-color"], &[])?;
        let listed = String::from_utf8_lossy(&listed);
        let names = listed.lines().filter_map(|it| it.strip_prefix("* ").or(it.strip_prefix("  ")));
        // A warning's lines may be indented too, but no workspace's name has a space.
        Ok(names.filter(|it| !it.is_empty() && !it.contains(' ')).map(str::to_owned).collect())
    }

    /// `None` if the workspace has no state.
    pub(super) fn pull(&self, workspace: &str) -> Result<Option<Bytes>> {
        let state = self.run("read it", workspace, &["state", "pull", "-no-color"], &[])?;
        Ok((!state.trim_ascii().is_empty()).then(|| state.into()))
    }
}
