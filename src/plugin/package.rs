//! Provider packages on disk: where they are, whose they are, and their `h1:` hash.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use semver::Version;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::state::terraform::address::Source;

const PREFIX: &str = "terraform-provider-";
const SYSTEMS: [&str; 6] = ["darwin", "freebsd", "linux", "openbsd", "solaris", "windows"];

/// One release of a provider, for this platform.
#[derive(Debug, Clone)]
pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) release: Version,
    /// Known only where its folders are laid out as `HOST/NAMESPACE/NAME`.
    pub(super) source: Option<Source>,
    /// The program, or the archive that holds it.
    pub(crate) path: PathBuf,
}

impl Package {
    /// The packages in a mirror, a cache, `.terraform/providers`, or a plain folder of binaries.
    pub(crate) fn all_in(folder: &Path) -> Vec<Self> {
        let Ok(folder) = std::path::absolute(folder) else { return Vec::new() };
        let walk = WalkDir::new(folder).follow_links(true).max_depth(8).sort_by_file_name();
        let files = walk.into_iter().flatten().filter(|entry| entry.file_type().is_file());
        files.filter_map(|entry| Self::at(entry.path())).collect()
    }

    /// The package that a file is, going by its name and its folders.
    pub(super) fn at(path: &Path) -> Option<Self> {
        let mut parts = path.iter().rev().map(|part| part.to_str().unwrap_or_default());
        let mut words = parts.next()?.strip_prefix(PREFIX)?.split('_');
        let (name, folders) = (words.next()?, parts.take(5).collect::<Vec<_>>());
        let source = |folders: &[&str]| match folders {
            [own, namespace, host, ..]
                if *own == name && (host.contains(['.', ':']) || *host == "localhost") =>
            {
                format!("{host}/{namespace}/{name}").parse::<Source>().ok()
            }
            _ => None,
        };
        let version = |text: &str| text.trim_start_matches('v').parse::<Version>().ok();
        let (release, source) = match (words.collect::<Vec<_>>().as_slice(), &folders[..]) {
            (&[release, os, arch], _) if arch.ends_with(".zip") => {
                let is_ours = format!("{os}_{arch}") == platform() + ".zip";
                (version(release).filter(|_| is_ours)?, source(&folders))
            }
            (_, [other, ..]) if *other != platform() && is_platform(other) => return None,
            (_, [ours, release, rest @ ..]) if is_platform(ours) && source(rest).is_some() => {
                (version(release)?, source(rest))
            }
            (&[release], _) => (version(release)?, None),
            // Old builds end in their protocol, `_x4`; a download has `_SHA256SUMS` beside it.
            (&[release, protocol], _) if protocol.starts_with('x') => (version(release)?, None),
            _ => return None,
        };
        Some(Self { name: name.to_lowercase(), release, source, path: path.to_owned() })
    }

    pub(super) fn is_archive(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "zip")
    }

    /// The files that the hash covers, in its order and with their names in it.
    pub(super) fn files(&self) -> io::Result<Vec<(String, PathBuf)>> {
        let folder = self.path.parent().unwrap_or(&self.path);
        let whole = if self.source.is_some() && !self.is_archive() { folder } else { &self.path };
        let mut files = Vec::new();
        for entry in WalkDir::new(whole).follow_links(true) {
            let path = entry?.into_path();
            if path.is_file() {
                let name = path.strip_prefix(folder).unwrap_or(&path).to_string_lossy();
                files.push((name.into_owned(), path));
            }
        }
        files.sort();
        Ok(files)
    }

    /// Go's directory hash, which lock files record.
    pub(super) fn hash(&self) -> io::Result<String> {
        let mut listing = String::new();
        for (name, path) in self.files()? {
            listing += &format!("{}  {name}\n", digest(File::open(path)?)?);
        }
        Ok(format!("h1:{}", BASE64_STANDARD.encode(Sha256::digest(listing))))
    }

    /// The hash of this archive as it is, which lock files record too.
    pub(super) fn archive_hash(&self) -> io::Result<String> {
        Ok(format!("zh:{}", digest(File::open(&self.path)?)?))
    }

    /// The package inside this archive, unpacked under `folder` unless it is there already.
    pub(super) fn unpack(&self, folder: &Path) -> io::Result<Self> {
        if !folder.exists() {
            let parent = folder.parent().unwrap_or(folder);
            fs::create_dir_all(parent)?;
            let draft = tempfile::tempdir_in(parent)?;
            zip::ZipArchive::new(File::open(&self.path)?)?.extract(draft.path())?;
            // Another run may have got there first.
            fs::rename(draft.path(), folder).or_else(|e| folder.exists().then_some(()).ok_or(e))?;
        }
        let prefix = format!("{PREFIX}{}", self.name);
        let named = fs::read_dir(folder)?
            .flatten()
            .filter(|it| it.file_name().to_string_lossy().starts_with(&prefix));
        let program = named.map(|entry| entry.path()).filter(|path| path.is_file()).min();
        let path = program.ok_or_else(|| io::Error::other("it holds no provider"))?;
        if path.metadata()?.permissions().mode() & 0o100 == 0 {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o700))?;
        }
        // With a source, the whole folder counts.
        let source = self.source.clone().or_else(|| Some(Source::new("-", &self.name)));
        Ok(Self { path, source, ..self.clone() })
    }
}

/// The SHA-256 of a stream, in hexadecimal.
pub(super) fn digest(mut stream: impl Read) -> io::Result<String> {
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    loop {
        match stream.read(&mut buffer)? {
            0 => return Ok(hex::encode(hasher.finalize())),
            length => hasher.update(&buffer[..length]),
        }
    }
}

/// As Go names it: `linux_amd64`.
fn platform() -> String {
    let os = if OS == "macos" { "darwin" } else { OS };
    let arch = match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    };
    format!("{os}_{arch}")
}

fn is_platform(folder: &str) -> bool {
    folder.split_once('_').is_some_and(|(os, _)| SYSTEMS.contains(&os))
}
