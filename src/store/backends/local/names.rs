//! A path as a state's name, which is text. Each `%`, and each byte that is not UTF-8, is escaped.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use percent_encoding::{percent_decode_str, percent_encode_byte};

pub(in crate::store) fn name_of(path: &Path) -> String {
    let mut name = String::with_capacity(path.as_os_str().len());
    for chunk in path.as_os_str().as_bytes().utf8_chunks() {
        name.push_str(&chunk.valid().replace('%', "%25"));
        name.extend(chunk.invalid().iter().copied().map(percent_encode_byte));
    }
    name
}

pub(super) fn path_of(name: &str) -> Cow<'_, Path> {
    match Cow::from(percent_decode_str(name)) {
        Cow::Borrowed(bytes) => Cow::Borrowed(OsStr::from_bytes(bytes).as_ref()),
        Cow::Owned(bytes) => Cow::Owned(OsString::from_vec(bytes).into()),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::plain("a/é b.tfstate".as_bytes())]
    #[case::like_an_escape(b"a/%41%25%")]
    #[case::latin_1(b"caf\xE9/\xFF%FF")]
    fn a_name_leads_back_to_its_path(#[case] bytes: &[u8]) {
        let path = Path::new(OsStr::from_bytes(bytes));

        assert_eq!(path_of(&name_of(path)), path);
    }
}
