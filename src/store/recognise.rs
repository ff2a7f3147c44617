//! Tells a state from the other files that a search comes upon.

/// How sure it is that an address holds a state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Presence {
    Certain,
    /// A workspace that may never have been written.
    Optional,
    /// It may be a file of another kind.
    Guess,
}

/// How many bytes tell what kind of file something is.
pub(super) const HEAD: usize = 8192;

/// All that Pulumi keeps is in this folder.
pub(super) const PULUMI_FOLDER: &str = ".pulumi";

/// Caches and other people's code, whose states are records or fixtures.
pub(super) const SKIPPED_FOLDERS: [&str; 4] =
    [".terraform", ".terragrunt-cache", ".git", "node_modules"];

pub(super) fn is_in_pulumis_folder(name: &str) -> bool {
    name.split('/').any(|part| part == PULUMI_FOLDER)
}

pub(super) fn starts_like_terraform(head: &[u8]) -> bool {
    mentions(head, &[&["\"serial\""], &["\"lineage\"", "\"modules\"", "\"terraform_version\""]])
}

pub(super) fn starts_like_pulumi(head: &[u8]) -> bool {
    let frame = ["\"deployment\"", "\"checkpoint\"", "\"latest\""];
    mentions(head, &[&frame, &["\"magic\"", "\"urn:pulumi:"]])
}

/// Whether the start of a file has one of the words in each group, in any letter case.
fn mentions(head: &[u8], groups: &[&[&str]]) -> bool {
    // Without its zero bytes, UTF-16 reads as ASCII.
    let head: Vec<u8> = head.iter().copied().take(HEAD).filter(|&byte| byte != 0).collect();
    let head = String::from_utf8_lossy(&head).to_ascii_lowercase();
    groups.iter().all(|words| words.iter().any(|word| head.contains(word)))
}
