//! Encodings and hashes.

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::Digest;

use crate::config::eval::{EvalError, Evaluated, Value};

const IN_QUERY: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b' ');

pub(super) fn call(name: &str, arguments: &[Value]) -> Evaluated<Option<Value>> {
    let [value] = arguments else { return Ok(None) };
    Ok(Some(match name {
        "jsonencode" => json_text(value).into(),
        "jsondecode" => {
            let json = serde_json::from_str(&value.string()?);
            Value::from_json(&json.map_err(|_| EvalError::wrong("a string is not valid JSON"))?)?
        }
        "base64encode" => BASE64_STANDARD.encode(value.string()?).into(),
        "base64decode" => {
            let bytes = BASE64_STANDARD.decode(value.string()?.replace(['\r', '\n'], "")).ok();
            let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
            text.ok_or_else(|| EvalError::wrong("a string is not UTF-8 text in base64"))?.into()
        }
        "urlencode" => {
            utf8_percent_encode(&value.string()?, IN_QUERY).to_string().replace(' ', "+").into()
        }
        _ => match hasher(name) {
            Some(hash) => hash(value.string()?.as_bytes()).into(),
            None => return Ok(None),
        },
    }))
}

/// The function behind a name such as `sha256` or `base64sha512`.
pub(super) fn hasher(name: &str) -> Option<fn(&[u8]) -> String> {
    Some(match name {
        "md5" => |bytes| hex::encode(md5::Md5::digest(bytes)),
        "sha1" => |bytes| hex::encode(sha1::Sha1::digest(bytes)),
        "sha256" => |bytes| hex::encode(sha2::Sha256::digest(bytes)),
        "sha512" => |bytes| hex::encode(sha2::Sha512::digest(bytes)),
        "base64sha256" => |bytes| BASE64_STANDARD.encode(sha2::Sha256::digest(bytes)),
        "base64sha512" => |bytes| BASE64_STANDARD.encode(sha2::Sha512::digest(bytes)),
        _ => return None,
    })
}

/// JSON as Go writes it, which escapes what HTML would obey.
pub(in crate::config) fn json_text(value: &Value) -> String {
    ['<', '>', '&', '\u{2028}', '\u{2029}']
        .into_iter()
        .fold(value.to_json().to_string(), |json, letter| {
            json.replace(letter, &format!("\\u{:04x}", u32::from(letter)))
        })
}
