//! Where a `module` block says that its module is.

use super::merged::MergedBlock;

/// The address may hold a password, so this is not `Debug`, and no message quotes it.
pub(crate) struct ModuleSource {
    pub(crate) address: String,
    pub(crate) version: Option<String>,
}

impl ModuleSource {
    /// `None` if either is not a plain string, which OpenTofu allows.
    pub(crate) fn of(call: &MergedBlock<'_>) -> Option<Self> {
        let address = call.member("source")?.literal()?.to_owned();
        let version = match call.member("version") {
            Some(version) => Some(version.literal()?.to_owned()),
            None => None,
        };
        Some(Self { address, version })
    }
}
