//! Each size against ten times as much. The peer here is upstate on the smaller one.

use std::path::Path;

use crate::check::write_repository;
use crate::fixtures::{Kind, LOCK_FILE, write_fleet, write_module};
use crate::measure::Ratio::TimesAsMuch;
use crate::measure::{in_turn, peak_memory, row, scratch, seconds, upstate};
use crate::units::write_units;

const AUDIT: &str = "audit .";
const LIST: &str = "backend list";
const APPLY: &str = "apply . --auto-approve";
const CHECK: &str = "check . --workdirs --provider aws@6.46.0";
const CHECK_STATES: &str = "check . --provider aws@6.46.0";
const REPAIR: &str = "apply . --auto-approve --repair --forget aws_opsworks_stack";

pub(crate) fn tenfold() {
    grow("upgrade 3000 states, against 300", APPLY, 300, write_fleet);
    grow("audit 30000 states, against 3000", AUDIT, 3000, write_fleet);
    grow("locate 10000 Terragrunt units, against 1000", LIST, 1000, write_units);
    let write_large = |folder: &Path, megabytes: usize| {
        write_module(folder, &Kind::Aws.large(megabytes), &Kind::Aws.file(LOCK_FILE));
    };
    grow("audit 1000 MB of aws, against 100", AUDIT, 100, write_large);
    grow("apply to 1000 MB of aws, against 100", APPLY, 100, write_large);
    grow("check 2000 root modules, against 200", CHECK, 200, write_repository);
    grow("check 100 MB of aws, against 10", CHECK_STATES, 10, write_large);
    // aws 6 lacks this type, and this attribute of the other.
    let write_to_repair = |folder: &Path, megabytes: usize| {
        let state = Kind::Aws.large(megabytes).replace("aws_eks_cluster", "aws_opsworks_stack");
        assert!(state.contains("cpu_core_count"));
        write_module(folder, &state, &Kind::Aws.file(LOCK_FILE));
    };
    grow("repair 100 MB of aws, against 10", REPAIR, 10, write_to_repair);

    let [many, few] = [30_000, 3000].map(|count| {
        let fleet = scratch();
        write_fleet(fleet.path(), count);
        peak_memory(&upstate(AUDIT, fleet.path()))
    });
    row("memory to audit 30000 states, against 3000", (many, few), "MB", TimesAsMuch);
}

fn grow(work: &str, line: &str, size: usize, write: impl Fn(&Path, usize)) {
    let prepared = |size| {
        let folder = scratch();
        write(folder.path(), size);
        folder
    };
    let measure = |size| {
        // The other commands leave their input as it was.
        let kept = (!line.starts_with("apply")).then(|| prepared(size));
        move || match &kept {
            Some(folder) => seconds(&mut upstate(line, folder.path())),
            None => seconds(&mut upstate(line, prepared(size).path())),
        }
    };
    row(work, in_turn(3, measure(10 * size), measure(size)), "s", TimesAsMuch);
}
