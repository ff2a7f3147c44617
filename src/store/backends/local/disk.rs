//! This machine's files as a backend.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::Path;

use bytes::Bytes;
use walkdir::WalkDir;

use super::handle::OpenFile;
use super::names::{name_of, path_of};
use super::read::read_file;
use super::{checksum, terraform_lock};
use crate::error::Result;
use crate::store::backend::{Backend, Entry, Files, Handle, Object, Page, Part, Tool};
use crate::store::errors;

pub(super) struct Disk;

impl Backend for Disk {
    fn location(&self, name: &str) -> String {
        path_of(name).to_string_lossy().into_owned()
    }

    fn identity(&self) -> String {
        "local".to_owned()
    }

    fn path<'n>(&self, name: &'n str) -> Option<Cow<'n, Path>> {
        Some(path_of(name))
    }

    fn resolve<'n>(&self, name: &'n str) -> Option<Cow<'n, str>> {
        Some(name_of(&fs::canonicalize(path_of(name)).ok()?).into())
    }

    /// As Pulumi sees a folder: the file with another's checksum is part of that other.
    fn list(&self, prefix: &str, _: Option<&str>) -> Result<Page> {
        let folder = prefix.rfind('/').map_or(".", |slash| &prefix[..=slash]);
        let mut entries = Vec::new();
        for file in WalkDir::new(path_of(folder)).sort_by_file_name() {
            let path = match file.map_err(std::io::Error::from) {
                Ok(file) => file.into_path(),
                Err(error) if error.kind() == NotFound => continue,
                Err(error) => return Err(errors::io("list its folder")(error)),
            };
            let name = name_of(&path);
            if name.starts_with(prefix) && !checksum::is_attributes_file(&path) {
                entries.extend(self.entry(&name)?);
            }
        }
        Ok(Page { entries, next: None })
    }

    fn entry(&self, name: &str) -> Result<Option<Entry>> {
        let file = match fs::metadata(path_of(name)) {
            Ok(file) if file.is_file() => file,
            Err(error) if error.kind() != NotFound => return Err(errors::io("look at it")(error)),
            _ => return Ok(None),
        };
        let modified = file.modified().ok().and_then(|time| time.try_into().ok());
        Ok(Some(Entry { name: name.to_owned(), size: file.len(), modified }))
    }

    /// A missing file is an error, with the system's own words for what is wrong with its path.
    fn get(&self, name: &str, _: Part) -> Result<Option<Object>> {
        let file = File::open(path_of(name)).map_err(errors::io("read it"))?;
        Ok(Some(Bytes::from(read_file(&file)?).into()))
    }

    fn open<'a>(&'a self, name: &'a str, tool: Tool) -> Result<Box<dyn Handle + 'a>> {
        Ok(Box::new(OpenFile::open(path_of(name), tool)?))
    }

    fn has_leftovers(&self, name: &str) -> bool {
        let path = path_of(name);
        terraform_lock::names_upstate(&path) || checksum::is_stale(&path)
    }

    fn files(&self) -> Option<&dyn Files> {
        Some(self)
    }
}

impl Files for Disk {
    fn add(&self, name: &str, text: String) -> Result<()> {
        let (path, failed) = (path_of(name), errors::io("write its lock file"));
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder).map_err(&failed)?;
        }
        fs::write(path, text).map_err(failed)
    }

    fn remove(&self, name: &str) -> Result<()> {
        match fs::remove_file(path_of(name)) {
            Err(error) if !matches!(error.kind(), NotFound | NotADirectory) => {
                Err(errors::io("remove its lock file")(error))
            }
            _ => Ok(()),
        }
    }
}
