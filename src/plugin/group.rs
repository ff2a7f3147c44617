//! A provider's processes, which end however upstate ends.

use std::fs::Permissions;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, OnceLock, mpsc};

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

use super::diagnostics::{self, Termination};

/// All that a provider is told.
const ENVIRONMENT: [(&str, &str); 5] = [
    // A public constant, by which a plugin tells that a host started it.
    ("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2"),
    ("PLUGIN_PROTOCOL_VERSIONS", "5,6"),
    ("TF_LOG_SDK", "off"),
    ("AWS_EC2_METADATA_DISABLED", "true"),
    ("CHECKPOINT_DISABLE", "1"),
];

/// Leads the provider's process group, and kills it when upstate's end of the pipe closes. Unlike a
/// parent-death signal this is portable, and reaches what the provider itself started.
const WATCHDOG: &str = r#"read _; rm -rf "$0"; kill -9 0"#;

const MAX_LINE: u64 = 8192;

/// The processes and their private folder, which go when this is dropped.
pub(super) struct ProcessGroup {
    /// The watchdog first.
    members: Vec<Child>,
    home: TempDir,
    /// Set once standard error has closed.
    pub(super) termination: Arc<OnceLock<Termination>>,
}

impl ProcessGroup {
    /// Also gives the first line that the program prints.
    pub(super) fn spawn(program: &Path) -> std::io::Result<(Self, mpsc::Receiver<String>)> {
        // The socket goes in here, and a socket's path may be only about 100 bytes long.
        let temp = Some(std::env::temp_dir()).filter(|it| it.as_os_str().len() < 60);
        let home = tempfile::Builder::new()
            .prefix("upstate-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(temp.as_deref().unwrap_or(Path::new("/tmp")))?;
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", WATCHDOG]).arg(home.path()).env_clear().process_group(0);
        watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut group =
            Self { members: vec![watchdog.spawn()?], home, termination: Arc::default() };

        let home = group.home.path();
        let mut provider = Command::new(program);
        provider.env_clear().envs(ENVIRONMENT).env("HOME", home).env("TMPDIR", home);
        provider.current_dir(home).process_group(group.leader().as_raw_pid());
        provider.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let provider = group.members.push_mut(provider.spawn()?);

        // Both pipes are read to their end, since a provider hangs on a full one.
        let (first_line, line) = mpsc::channel();
        let mut stdout = provider.stdout.take().into_iter().flat_map(lines);
        std::thread::Builder::new().spawn(move || {
            first_line.send(stdout.next().unwrap_or_default()).ok();
            stdout.for_each(drop);
        })?;
        let stderr = provider.stderr.take().into_iter().flat_map(lines);
        let termination = Arc::clone(&group.termination);
        std::thread::Builder::new()
            .spawn(move || termination.set(diagnostics::termination(stderr)))?;
        Ok((group, line))
    }

    fn leader(&self) -> Pid {
        Pid::from_child(&self.members[0])
    }

    pub(super) fn kill(&self) {
        kill_process_group(self.leader(), Signal::KILL).ok();
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.kill();
        for member in &mut self.members {
            // For one that has left the group.
            member.kill().ok();
            member.wait().ok();
        }
    }
}

/// Longer lines come in pieces.
fn lines(pipe: impl Read) -> impl Iterator<Item = String> {
    let mut reader = BufReader::new(pipe);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        let length = reader.by_ref().take(MAX_LINE).read_until(b'\n', &mut line).ok()?;
        (length > 0).then(|| String::from_utf8_lossy(&line).trim_end().to_owned())
    })
}
