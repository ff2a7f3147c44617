//! Files that are found where a state should be, and are refused by name.

use super::error::StateError;
use super::json::Object;

const LFS: &str = "this is a Git LFS pointer, not the state itself; run `git lfs pull`";
const GIT_CRYPT: &str = "this file is encrypted by git-crypt; run `git-crypt unlock`";
const SOPS: &str = "this file is encrypted by sops, wholly or in part; \
                    pass the output of `sops decrypt`";

/// How much of a file that is no JSON is searched.
const HEAD: usize = 8192;

/// For those that are no JSON.
pub(crate) fn refuse_bytes(bytes: &[u8]) -> Result<(), StateError> {
    let head = &bytes[..bytes.len().min(HEAD)];
    let holds = |word: &[u8]| head.windows(word.len()).any(|window| window == word);
    if head.starts_with(b"\0GITCRYPT\0") {
        Err(StateError::Wrapped { cause: GIT_CRYPT })
    } else if head.starts_with(b"tfplan") || head.starts_with(b"PK\x03\x04") && holds(b"tfplan") {
        Err(StateError::PlanFile)
    } else {
        Ok(())
    }
}

/// For those that are text, and no JSON.
pub(super) fn refuse_text(text: &str) -> Result<(), StateError> {
    if text.starts_with("version https://git-lfs.") {
        Err(StateError::Wrapped { cause: LFS })
    } else if !text.trim_start().starts_with('{') && text.contains("ENC[AES256_GCM,") {
        Err(StateError::Wrapped { cause: SOPS })
    } else {
        Ok(())
    }
}

/// sops can leave most of a state readable, but its MAC covers those values too: any write would
/// make the file undecryptable.
pub(super) fn refuse_json(root: &Object<'_>) -> Result<(), StateError> {
    if root.exact("sops").is_some_and(|it| it.is_object()) {
        Err(StateError::Wrapped { cause: SOPS })
    } else if root.exact("format_version").is_some() && root.exact("version").is_none() {
        Err(StateError::PlanFile)
    } else {
        Ok(())
    }
}
