//! `check`. Its run on moto is with the stores' tests.

mod fetch;
mod fleets;
mod language;
mod modules;
mod reports;
mod states;
mod validate;

use serde_json::Value;

use crate::support::*;

/// Those whose schemas are shipped.
const RELEASES: [&str; 6] = [
    "aws@6.46.0",
    "azurerm@4.74.0",
    "google@7.33.0",
    "kubernetes@3.1.0",
    "random@3.9.0",
    "tls@4.3.0",
];

/// A resource that random 3.9.0 refuses on its second line.
const BROKEN: &str = "resource \"random_pet\" \"a\" {\n  gone = 1\n}\n";
const SOUND: &str = "resource \"random_pet\" \"a\" {}\n";
const CHECK: &str = "check --workdirs . --provider random@3.9.0";

fn sandbox(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(name, text)| sandbox.write(name, text));
    sandbox
}

fn all_releases() -> String {
    RELEASES.map(|release| format!("--provider {release}")).join(" ")
}

/// Those of every entry of a JSON report.
pub(crate) fn findings(report: &Value) -> Vec<&Value> {
    items(&report["entries"]).iter().flat_map(|entry| items(&entry["findings"])).collect()
}

/// Each as `FILE:LINE SEVERITY KIND`.
pub(crate) fn places(report: &Value) -> Vec<String> {
    let place =
        |it: &&Value| format!("{}:{} {} {}", it["file"], it["line"], it["severity"], it["kind"]);
    findings(report).iter().map(|it| place(it).replace('"', "")).collect()
}

/// Each entry as `DIRECTORY LOCATION VERDICT`.
pub(crate) fn verdicts(report: &Value) -> Vec<String> {
    let words = |it: &Value| format!("{} {} {}", it["directory"], it["location"], it["verdict"]);
    items(&report["entries"]).iter().map(|it| words(it).replace('"', "")).collect()
}
