//! The memory of upstate and its providers together, on a fleet that pins six releases of aws.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::fixtures::{Kind, write_module};
use crate::measure::Ratio::TimesAsMuch;
use crate::measure::{report, row, scratch, tools, upstate};

const RELEASES: [&str; 6] = ["5.70.0", "5.100.0", "6.7.0", "6.9.0", "6.10.0", "6.46.0"];
const STATES: usize = 60;

pub(crate) fn compare() {
    let [six, one] = [&RELEASES[..], &RELEASES[5..]].map(|releases| {
        let (fleet, state) = (scratch(), Kind::Aws.small());
        for (number, release) in releases.iter().cycle().take(STATES).enumerate() {
            let source = "registry.terraform.io/hashicorp/aws";
            let lock_file = format!("provider {source:?} {{\n  version = {release:?}\n}}\n");
            write_module(&fleet.path().join(number.to_string()), &state, &lock_file);
        }
        let line = format!(
            "plan . --conform --strict --plugin-dir {}",
            tools().join("providers").display()
        );
        // The cache is empty, so each release is also asked for its schema.
        let memory = peak_memory_of_all(&mut upstate(&line, fleet.path()));
        let summary = report(&mut upstate(&line, fleet.path()))["summary"].take();
        assert_eq!(summary["states"]["pending"], STATES);
        memory
    });
    let work = format!("memory to plan {STATES} states of six aws releases, against one release");
    row(&work, (six, one), "MB", TimesAsMuch);
}

/// The highest sum of the resident sizes of a process and its children in MB, sampled every 5 ms.
fn peak_memory_of_all(command: &mut Command) -> f64 {
    let mut child = command.stdout(Stdio::null()).spawn().expect("a start");
    let mut peak = 0;
    while child.try_wait().expect("its status").is_none() {
        peak = peak.max(kibibytes_of_family(child.id().into()));
        std::thread::sleep(Duration::from_millis(5));
    }
    assert!(child.wait().is_ok_and(|status| status.success()), "{command:?} failed");
    peak as f64 * 1024.0 / 1e6
}

fn kibibytes_of_family(parent: u64) -> u64 {
    let of_member = |process: fs::DirEntry| {
        let status = fs::read_to_string(process.path().join("status")).ok()?;
        let field = |name: &str| {
            let value = status.lines().find_map(|line| line.strip_prefix(name))?;
            value.split_whitespace().next()?.parse::<u64>().ok()
        };
        field("VmRSS:").filter(|_| [field("Pid:"), field("PPid:")].contains(&Some(parent)))
    };
    fs::read_dir("/proc").expect("Linux").flatten().filter_map(of_member).sum()
}
