//! `provider record`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::sample::SampleArgs;
use crate::cli::exit::Exit;
use crate::cli::terminal::{Output, count, harmless};
use crate::error::{Error, ErrorKind, Result};
use crate::plugin;

pub(super) fn run(sample: &SampleArgs, out: &Path) -> Result<Exit> {
    let mut output = Output::stdout();
    for (name, releases) in sample.packages()? {
        // One for each provider, so that its processes end before the next one's start.
        let host = sample.plugins.host()?;
        let mut binaries = BTreeMap::new();
        for (release, package) in releases {
            binaries.insert(release, host.open(&package)?);
        }
        let folder = out.join(&name);
        save(&folder.join("catalogue.json"), &plugin::catalogue(&name, &binaries)?)?;

        let Some((newest, binary)) = binaries.last_key_value() else { continue };
        let pairs = plugin::pairs(&name, binary, newest, sample.sampling())?;
        for (resource_type, lines) in &pairs {
            let file = resource_type.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
            save(&folder.join("pairs").join(file + ".jsonl"), lines)?;
        }
        let (releases, types) = (count(binaries.len(), "release"), count(pairs.len(), "type"));
        let folder = folder.display();
        let line =
            format!("{folder}: a catalogue of {releases}, and pairs of {newest} for {types}");
        output.write(&format!("{}\n", harmless(&line)));
    }
    output.finish()?;
    Ok(Exit::Success)
}

fn save(path: &Path, text: &str) -> Result<()> {
    let unwritable = |error: std::io::Error| {
        let message = format!("cannot write {}", path.display());
        Error::new(ErrorKind::Io, message).caused_by(error).hint("choose another --out")
    };
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).map_err(unwritable)?;
    }
    fs::write(path, text).map_err(unwritable)
}
