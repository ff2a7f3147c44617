//! A server's answer. Its prose may quote a request or a state, so errors show only its code.

use bytes::Bytes;
use http::HeaderMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::causes::CHECK_NETWORK;
use crate::error::{Error, ErrorKind, Result};
use crate::store::backend::Object;
use crate::store::errors;
use crate::store::url::encode_pairs;

/// Of an answer that is no state, such as a page of a listing.
const MAX_DOCUMENT: usize = 64 << 20;

/// Codes that mean "later", though their status does not.
const TRANSIENT: [&str; 9] = [
    "ConditionalRequestConflict",
    "OperationAborted",
    "ProvisionedThroughputExceededException",
    "ReplicatedWriteConflictException",
    "RequestLimitExceeded",
    "RequestTimeout",
    "Throttling",
    "ThrottlingException",
    "TransactionConflictException",
];

/// How the tags start in which Azure's and AWS's malware scans give their verdict on the old bytes.
const SCAN_RESULTS: [&str; 2] = ["Malware Scanning scan ", "GuardDutyMalwareScanStatus"];

pub(in crate::store) const WITHOUT_TAGS: &str =
    "keeping its tags takes the right to read and write them, and keep_tags=false drops them";

pub(in crate::store) struct Response {
    pub(in crate::store) action: &'static str,
    pub(in crate::store) status: u16,
    pub(in crate::store) headers: HeaderMap,
    pub(in crate::store) body: Bytes,
}

pub(in crate::store) fn header<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}

/// The headers whose names `keep` accepts, to send again.
pub(in crate::store) fn headers_where(
    headers: &HeaderMap,
    keep: impl Fn(&str) -> bool,
) -> Vec<(String, String)> {
    let kept = headers.iter().filter(|(name, _)| keep(name.as_str()));
    kept.map(|(name, it)| (name.to_string(), String::from_utf8_lossy(it.as_bytes()).into()))
        .collect()
}

/// The headers that describe an object in any store.
pub(in crate::store) const DESCRIPTIVE: [&str; 5] = [
    "cache-control",
    "content-disposition",
    "content-encoding",
    "content-language",
    "content-type",
];

impl Response {
    pub(in crate::store) fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }

    /// The word for a failure in S3, DynamoDB, Azure, Entra or GCS, or nothing.
    pub(in crate::store) fn code(&self) -> String {
        if self.status < 300 {
            return String::new();
        }
        let body = String::from_utf8_lossy(&self.body[..self.body.len().min(4096)]);
        let json: Value = serde_json::from_str(&body).unwrap_or_default();
        let error = &json["error"];
        let code = (self.header("x-ms-error-code"))
            .or_else(|| Some(body.split_once("<Code>")?.1.split_once("</Code>")?.0))
            .or_else(|| json["__type"].as_str()?.rsplit('#').next())
            .or_else(|| {
                [&error["errors"][0]["reason"], &error["code"], error]
                    .into_iter()
                    .find_map(Value::as_str)
            });
        let is_word = |code: &&str| {
            code.len() < 64 && code.bytes().all(|it| it.is_ascii_alphabetic() || it == b'_')
        };
        code.filter(is_word).unwrap_or_default().to_owned()
    }

    pub(in crate::store) fn failure(&self) -> Error {
        let code = self.code();
        let is_transient =
            matches!(self.status, 408 | 429 | 500 | 502..=599) || TRANSIENT.contains(&&*code);
        let remedy = match self.status {
            _ if is_transient => "run again later",
            300..=399 => "upstate follows no such redirect, so give the address that it leads to",
            _ if self.is_denied() => "check the credentials and what they are allowed",
            400..=499 => "check the store's settings",
            _ => CHECK_NETWORK,
        };
        let cause = format!("the server answered {} {code}", self.status).trim_end().to_owned();
        if is_transient {
            errors::transient(self.action, &cause).hint(remedy)
        } else if (300..500).contains(&self.status) {
            errors::failed(self.action, &cause).hint(remedy).with_kind(ErrorKind::Declined)
        } else {
            errors::failed(self.action, &cause).hint(remedy)
        }
    }

    pub(in crate::store) fn is_denied(&self) -> bool {
        // DynamoDB says so with 400.
        matches!(self.status, 401 | 403)
            || matches!(&*self.code(), "AccessDeniedException" | "UnrecognizedClientException")
    }

    pub(in crate::store) fn ok(self) -> Result<Self> {
        if (200..300).contains(&self.status) { Ok(self) } else { Err(self.failure()) }
    }

    /// `None` if the object is missing. A missing bucket is an error.
    pub(in crate::store) fn found(self) -> Result<Option<Self>> {
        let is_missing =
            self.status == 404 && !matches!(&*self.code(), "NoSuchBucket" | "ContainerNotFound");
        if is_missing { Ok(None) } else { self.ok().map(Some) }
    }

    /// For the answer to a conditional write.
    pub(in crate::store) fn written(self) -> Result<()> {
        if self.status == 412 || self.found()?.is_none() {
            return Err(errors::changed());
        }
        Ok(())
    }

    /// `version` is the name of the header that has it.
    pub(in crate::store) fn object(self, version: &str) -> Object {
        let version = self.header(version).unwrap_or_default().to_owned();
        Object { bytes: self.body, version, headers: self.headers }
    }

    pub(in crate::store) fn unexpected(&self) -> Error {
        errors::failed(self.action, "the answer is not what this kind of store sends")
            .hint(CHECK_NETWORK)
    }

    /// A body that is to be parsed whole, which takes many times its size.
    fn document(&self) -> Result<&[u8]> {
        if self.body.len() > MAX_DOCUMENT {
            let error = errors::failed(self.action, "the answer is larger than 64 MiB");
            return Err(error.hint(CHECK_NETWORK));
        }
        Ok(&self.body)
    }

    pub(in crate::store) fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(self.document()?).map_err(|_| self.unexpected())
    }

    /// The text at a JSON pointer.
    pub(in crate::store) fn text_at(&self, pointer: &str) -> Result<String> {
        let json: Value = self.json()?;
        json.pointer(pointer)
            .and_then(Value::as_str)
            .map(str::to_owned)
            .ok_or_else(|| self.unexpected())
    }

    /// A page of some other server must not pass for an empty document, so the `root` is checked.
    pub(in crate::store) fn xml<T: DeserializeOwned>(&self, root: &str) -> Result<T> {
        let text = str::from_utf8(self.document()?).ok().filter(|text| text.contains(root));
        let parsed =
            text.and_then(|it| quick_xml::de::from_str(it.trim_start_matches('\u{FEFF}')).ok());
        parsed.ok_or_else(|| self.unexpected())
    }

    /// The tags that S3 or Azure listed, and `more`, as a write must send them.
    pub(in crate::store) fn tags(&self, more: &[(String, String)]) -> Result<String> {
        if self.is_denied() {
            return Err(self.failure().hint(WITHOUT_TAGS));
        }
        if self.status >= 300 {
            return Err(self.failure());
        }
        let Tagging { tag_set } = self.xml("TagSet")?;
        let mut tags: Vec<_> = tag_set.tag.into_iter().map(|tag| (tag.key, tag.value)).collect();
        tags.retain(|(key, _)| !SCAN_RESULTS.iter().any(|start| key.starts_with(start)));
        tags.retain(|(key, _)| more.iter().all(|(other, _)| other != key));
        tags.extend_from_slice(more);
        Ok(encode_pairs(&tags))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Tagging {
    tag_set: TagSet,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TagSet {
    #[serde(default)]
    tag: Vec<Tag>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Tag {
    key: String,
    #[serde(default)]
    value: String,
}
