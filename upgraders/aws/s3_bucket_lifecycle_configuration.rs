//! `aws_s3_bucket_lifecycle_configuration`: schema versions 0 to 1.

use crate::engine::{Attributes, ProviderBuilder, StepError};
use crate::upgraders::shared::{empty_to_null, parse_number};

pub(super) fn register(provider: &mut ProviderBuilder) {
    provider
        .resource("aws_s3_bucket_lifecycle_configuration")
        .step(0, |state| state.for_each("rule", move_to_framework));
}

/// Numbers that were strings so that they could be unset become numbers, and unset days 0.
fn move_to_framework(rule: &mut Attributes) -> Result<(), StepError> {
    rule.for_each("abort_incomplete_multipart_upload", |abort| {
        abort.set_default("days_after_initiation", 0)
    })?;
    rule.for_each("filter", |filter| {
        parse_number(filter, "object_size_greater_than", None)?;
        parse_number(filter, "object_size_less_than", None)
    })?;
    for action in ["expiration", "transition"] {
        rule.for_each(action, |current| {
            empty_to_null(current, "date")?;
            current.set_default("days", 0)
        })?;
        rule.for_each(&format!("noncurrent_version_{action}"), |noncurrent| {
            parse_number(noncurrent, "newer_noncurrent_versions", None)?;
            noncurrent.set_default("noncurrent_days", 0)
        })?;
    }
    Ok(())
}
