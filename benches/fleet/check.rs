//! `check` on a repository, against `init` and `validate` in each root module.

use std::path::Path;

use crate::fixtures::{Kind, STATE, write_file};
use crate::measure::Ratio::{TimesAsMuch, TimesFaster};
use crate::measure::{command, median, peak_memory, report, row, scratch, seconds, tools, upstate};

const ROOTS: usize = 200;
/// How many of them Terraform validates.
const SAMPLE: usize = 5;

/// Each root has the recorded network, cluster and server with their state, and calls one module.
pub(crate) fn write_repository(folder: &Path, roots: usize) {
    let write = |path: String, text: &str| write_file(&folder.join(path), text);
    let [configuration, state] = ["main.tf", STATE].map(|name| Kind::Aws.file(name));
    write("shared/main.tf".to_owned(), "resource \"aws_eip\" \"nat\" { domain = \"vpc\" }\n");
    for number in 0..roots {
        write(format!("{number}/main.tf"), &configuration);
        write(format!("{number}/calls.tf"), "module \"net\" { source = \"../shared\" }\n");
        write(format!("{number}/{STATE}"), &state);
    }
}

pub(crate) fn compare() {
    let (ours, theirs) = (scratch(), scratch());
    write_repository(ours.path(), ROOTS);
    write_repository(theirs.path(), SAMPLE);
    let mirror = tools().join("providers/aws-6.46.0/plugins");
    let terraform = |line: &str, number: usize| {
        command(tools().join("bin/terraform"), line, &theirs.path().join(number.to_string()))
    };
    let init = format!("init -backend=false -plugin-dir={}", mirror.display());
    let validate = |number| {
        seconds(&mut terraform(&init, number)) + seconds(&mut terraform("validate", number))
    };
    let peer = median((0..SAMPLE).map(validate).collect()) * ROOTS as f64;
    let peer_memory = peak_memory(&terraform("validate", 0));

    let ways = [
        ("the configuration", format!("--config-only --plugin-dir {}", mirror.display())),
        ("with states", "--workdirs".to_owned()),
    ];
    for (way, options) in ways {
        let check = || upstate(&format!("check . --provider aws@6.46.0 {options}"), ours.path());
        // The first run fills the cache of schemas.
        assert_eq!(report(&mut check())["summary"]["verdicts"]["ready"], ROOTS);
        let time = median((0..9).map(|_| seconds(&mut check())).collect());
        row(&format!("check {ROOTS} root modules, {way}"), (time, peer), "s", TimesFaster);
        row(
            "its memory, against one `validate`",
            (peak_memory(&check()), peer_memory),
            "MB",
            TimesAsMuch,
        );
    }
}
