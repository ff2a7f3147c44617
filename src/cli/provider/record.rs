//! `provider record`.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::sample::SampleArgs;
use crate::cli::exit::Exit;
use crate::cli::terminal::{Output, count, harmless};
use crate::engine::release_schema::ReleaseSchema;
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
        save(&folder.join("schema.json.gz"), packed(&binary.release_schema()?)?)?;
        let pairs = plugin::pairs(&name, binary, newest, sample.sampling())?;
        for (resource_type, lines) in &pairs {
            let file = resource_type.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
            save(&folder.join("pairs").join(file + ".jsonl"), lines)?;
        }
        let (releases, types) = (count(binaries.len(), "release"), count(pairs.len(), "type"));
        let folder = folder.display();
        let line = format!(
            "{folder}: a catalogue of {releases}, and the schema and pairs of {newest} for {types}"
        );
        output.write(&format!("{}\n", harmless(&line)));
    }
    output.finish()?;
    Ok(Exit::Success)
}

fn packed(schema: &ReleaseSchema) -> Result<Vec<u8>> {
    let pack = || {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
        encoder.write_all(&serde_json::to_vec(schema)?)?;
        encoder.finish()
    };
    pack().map_err(|error| Error::of(ErrorKind::Io, error))
}

fn save(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let unwritable = |error: std::io::Error| {
        let message = format!("cannot write {}", path.display());
        Error::new(ErrorKind::Io, message).caused_by(error).hint("choose another --out")
    };
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).map_err(unwritable)?;
    }
    fs::write(path, contents).map_err(unwritable)
}
