//! What a PUT would drop from an object if it were not sent again.

use std::collections::BTreeSet;
use std::sync::Mutex;

use http::Method;

use super::bucket::{Bucket, TAG_COUNT};
use super::write_settings::{KMS_KEY, Pairs, SSE};
use crate::error::Result;
use crate::store::backend::Object;
use crate::store::net::response::{DESCRIPTIVE, Response, header, headers_where};
use crate::store::url::encode_pairs;
use crate::system::hold;

pub(super) fn headers(bucket: &Bucket, name: &str, old: &Object) -> Result<Pairs> {
    // S3 reports AES256 for any object with no other key. Sent back, it would overrule the bucket.
    let names_encryption =
        bucket.customer_key.is_some() || bucket.encryption.iter().any(|(name, _)| name == KMS_KEY);
    let keeps_key = old.headers.contains_key(KMS_KEY) && !names_encryption;
    let mut kept = headers_where(&old.headers, |name| {
        DESCRIPTIVE.contains(&name) && name != "content-encoding"
            || name.starts_with("x-amz-meta-")
            || matches!(name, "expires" | "x-amz-storage-class")
            || keeps_key && name.starts_with(SSE) && !name.contains("-customer-")
    });
    let others = [("content-encoding", encoding(old)), ("x-amz-tagging", tags(bucket, name, old)?)];
    kept.extend(
        others.into_iter().filter(|it| !it.1.is_empty()).map(|(name, it)| (name.into(), it)),
    );
    Ok(kept)
}

/// Without `aws-chunked`, which some stores keep though it only says how the old bytes were sent.
fn encoding(old: &Object) -> String {
    let all =
        header(&old.headers, "content-encoding").unwrap_or_default().split(',').map(str::trim);
    all.filter(|it| *it != "aws-chunked").collect::<Vec<_>>().join(", ")
}

fn tags(bucket: &Bucket, name: &str, old: &Object) -> Result<String> {
    let ask = || -> Result<Response> {
        let action = "read its tags, which a write must keep";
        bucket.ask(action, Method::GET, name, |it| it.query("tagging", ""))
    };
    match header(&old.headers, TAG_COUNT) {
        _ if !bucket.keeps_tags => {}
        Some("0") => {}
        Some(_) => return ask()?.tags(&bucket.state_tags),
        // S3 gives no count either if there are no tags, or if they may not be read.
        None if is_first_write_to(bucket) && ask().is_ok_and(|answer| answer.is_denied()) => {
            tracing::warn!(
                "tags in the bucket {} may not be read, so a write drops any, as the tools do; \
                 allow s3:GetObjectTagging, or set keep_tags=false",
                bucket.name
            );
        }
        None => {}
    }
    Ok(encode_pairs(&bucket.state_tags))
}

/// A fleet may have hundreds of targets in one bucket, and one warning is enough.
fn is_first_write_to(bucket: &Bucket) -> bool {
    static WRITTEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    hold(&WRITTEN).insert(bucket.name.clone())
}
