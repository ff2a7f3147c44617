//! Who may use a file: its owner, group, mode and extended attributes, among which Linux keeps ACLs.

use std::ffi::OsString;
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

use xattr::FileExt;

/// The kernel computes these from a file's contents.
const OF_THE_CONTENTS: [&str; 2] = ["security.ima", "security.evm"];
/// With an ACL, these bits limit every user and group that it names.
const GROUP_BITS: u32 = 0o070;

/// Gives `new` the access of `old`. This fails if anything but the owner cannot be kept.
pub(super) fn copy(old: &File, new: &File) -> io::Result<()> {
    let like = old.metadata()?;
    // Only root may give a file away; anyone may keep a group that they are in.
    let owned = fchown(new, Some(like.uid()), Some(like.gid()));
    if owned.is_err() && new.metadata()?.gid() != like.gid() {
        fchown(new, None, Some(like.gid()))?;
    }
    let (wanted, inherited) = (attribute_names(old)?, attribute_names(new)?);
    // Such as the default ACL of its folder.
    for name in inherited.iter().filter(|name| !wanted.contains(name)) {
        new.remove_xattr(name)?;
    }
    for name in &wanted {
        if let Some(value) = old.get_xattr(name)?
            && new.get_xattr(name)?.as_ref() != Some(&value)
        {
            new.set_xattr(name, &value)?;
        }
    }
    new.set_permissions(like.permissions())
}

/// The same, but what cannot be kept leaves `new` closed to its group.
pub(super) fn copy_or_narrow(old: &File, new: &File) -> io::Result<()> {
    if copy(old, new).is_ok() {
        return Ok(());
    }
    new.set_permissions(Permissions::from_mode(old.metadata()?.mode() & !GROUP_BITS))
}

fn attribute_names(file: &File) -> io::Result<Vec<OsString>> {
    match file.list_xattr() {
        Ok(names) => {
            Ok(names.filter(|name| !OF_THE_CONTENTS.iter().any(|it| name == it)).collect())
        }
        Err(error) if error.kind() == io::ErrorKind::Unsupported => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}
