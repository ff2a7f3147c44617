//! `terraform_version`, the version of the tool that wrote a state.

use std::borrow::Cow;

use crate::state::StateError;
use crate::state::json::Object;

pub(crate) const KEY: &str = "terraform_version";

/// The stored version, if there is one. Both tools refuse a state in which it is no version.
pub(crate) fn read<'a>(root: &Object<'a>) -> Result<Option<Cow<'a, str>>, StateError> {
    match root.string(KEY)? {
        Some(text) if !is_version(&text) => {
            let problem = format!(
                "`{KEY}` is no version such as 1.5.7, so Terraform and OpenTofu refuse the state"
            );
            Err(root.required(KEY)?.malformed(problem))
        }
        text => Ok(text),
    }
}

/// OpenTofu began at 1.6. An earlier state has its registry's addresses only if another tool, such
/// as upstate, has put them there.
pub(crate) fn may_be_opentofu(version: &str) -> bool {
    let numbers = version.trim_start_matches('v').split('.').map_while(|it| it.parse::<u64>().ok());
    numbers.ge([1, 6])
}

/// The tools take more than Semantic Versioning does: any count of numbers, a leading `v`, and a
/// prerelease with no hyphen before it.
fn is_version(text: &str) -> bool {
    let is_label = |label: &str| {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'~');
        label.split('.').all(|part| !part.is_empty() && part.bytes().all(is_allowed))
    };
    let text = text.strip_prefix('v').unwrap_or(text);
    let (release, build) = match text.split_once('+') {
        Some((release, build)) => (release, Some(build)),
        None => (text, None),
    };
    let prerelease = release.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let numbers = &release[..release.len() - prerelease.len()];
    numbers.split('.').all(|number| number.parse::<i64>().is_ok())
        && (prerelease.is_empty() || is_label(prerelease))
        && build.is_none_or(is_label)
}
