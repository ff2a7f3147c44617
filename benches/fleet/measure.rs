//! Running programs, and printing how they compare.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::Value;
use tempfile::TempDir;

/// On the disk of the build, since a temporary folder may be in memory and ignore `fsync`.
pub(crate) fn scratch() -> TempDir {
    TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).expect("a scratch folder")
}

pub(crate) fn tools() -> PathBuf {
    std::env::var_os("UPSTATE_TOOLS").expect("run scripts/bench").into()
}

/// `line` is split at spaces.
pub(crate) fn command(program: impl AsRef<OsStr>, line: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(line.split_whitespace()).current_dir(folder).stdin(Stdio::null());
    command.env_clear().env("HOME", folder).env("UPSTATE_DATA_DIR", folder.join(".data"));
    command.env("CHECKPOINT_DISABLE", "1").env("AWS_EC2_METADATA_DISABLED", "true");
    command
}

pub(crate) fn upstate(line: &str, folder: &Path) -> Command {
    command(env!("CARGO_BIN_EXE_upstate"), line, folder)
}

pub(crate) fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).expect("text")
}

pub(crate) fn report(command: &mut Command) -> Value {
    serde_json::from_str(&output(command.args(["--format", "json"]))).expect("a report")
}

/// What earlier work left unwritten is flushed first, so that this run does not pay for it.
pub(crate) fn seconds(command: &mut Command) -> f64 {
    rustix::fs::sync();
    let started = Instant::now();
    let status = command.stdout(Stdio::null()).status();
    assert!(status.is_ok_and(|status| status.success()), "{command:?} failed");
    started.elapsed().as_secs_f64()
}

/// The peak resident memory in MB, by GNU time.
pub(crate) fn peak_memory(inner: &Command) -> f64 {
    let folder = inner.get_current_dir().expect("a folder");
    let mut timed = command(tools().join("bench/bin/time"), "-f %M -o .memory", folder);
    seconds(timed.arg(inner.get_program()).args(inner.get_args()));
    let kibibytes = fs::read_to_string(folder.join(".memory")).expect("the figure");
    kibibytes.trim().parse::<f64>().expect("a number") * 1024.0 / 1e6
}

/// The medians of two measurements that take turns.
pub(crate) fn in_turn(
    rounds: usize,
    mut one: impl FnMut() -> f64,
    mut other: impl FnMut() -> f64,
) -> (f64, f64) {
    let (ones, others) = (0..rounds).map(|_| (one(), other())).unzip();
    (median(ones), median(others))
}

pub(crate) fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

#[derive(Clone, Copy)]
pub(crate) enum Ratio {
    TimesFaster,
    TimesAsMuch,
}

pub(crate) fn row(work: &str, (ours, peer): (f64, f64), unit: &str, ratio: Ratio) {
    let (ratio, words) = match ratio {
        Ratio::TimesFaster => (peer / ours, "times faster"),
        Ratio::TimesAsMuch => (ours / peer, "times as much"),
    };
    let [ours, peer, ratio] = [ours, peer, ratio].map(|figure| {
        let decimals = (2.0 - figure.log10().floor()).max(0.0) as usize;
        format!("{figure:.decimals$}")
    });
    println!("| {work} | {ours} {unit} | {peer} {unit} | {ratio} {words} |");
}
