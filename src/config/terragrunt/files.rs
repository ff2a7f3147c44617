//! Terragrunt's files: their names, and their trees, which many units share.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::config::syntax::{ConfigFile, SyntaxNode};
use crate::error::Result;
use crate::system::from_here;

/// The first that a folder has is its unit's file.
pub(crate) const UNIT_FILES: [&str; 2] = ["terragrunt.hcl.json", "terragrunt.hcl"];
pub(crate) const STACK_FILE: &str = "terragrunt.stack.hcl";
pub(super) const VALUES_FILE: &str = "terragrunt.values.hcl";
pub(super) const AUTOINCLUDE_FILE: &str = "terragrunt.autoinclude.hcl";

/// How many trees a thread remembers.
const REMEMBERED: usize = 256;

thread_local! {
    static PARSED: RefCell<HashMap<PathBuf, Rc<SyntaxNode>>> = RefCell::default();
}

pub(crate) fn unit_file(folder: &Path) -> Option<PathBuf> {
    UNIT_FILES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// `None` if there is no such file.
pub(super) fn parsed(path: &Path) -> Result<Option<Rc<SyntaxNode>>> {
    // Reading a pipe or a device might never end.
    if !path.is_file() {
        return Ok(None);
    }
    let Some(file) = ConfigFile::read(from_here(path))? else { return Ok(None) };
    let known = PARSED.with_borrow(|parsed| parsed.get(path).cloned());
    if let Some(tree) = known.filter(|tree| tree.place.file().text == file.text) {
        return Ok(Some(tree));
    }
    let tree = Rc::new(file.parse()?);
    PARSED.with_borrow_mut(|parsed| {
        if parsed.len() == REMEMBERED {
            parsed.clear();
        }
        parsed.insert(path.to_owned(), Rc::clone(&tree));
    });
    Ok(Some(tree))
}
