//! What particular providers need in a request, and get wrong in an answer.

use serde_json::Value;

/// The version to send JSON attributes as.
///
/// These types have no JSON step from version 0, and given that version the SDK skips all the later
/// steps as well. As version 1 they get every step that there is.
pub(super) fn json_version(resource_type: &str, stored: u64) -> u64 {
    match resource_type {
        "aws_instance"
        | "aws_elasticache_replication_group"
        | "google_container_cluster"
        | "google_cloud_run_service" => stored.max(1),
        _ => stored,
    }
}

/// Whether a step has printed a missing value into the id, as Go does: `%!s(<nil>)`.
pub(super) fn spoils_id(input: &Value, answer: &Value) -> bool {
    answer["id"] != input["id"] && answer["id"].as_str().is_some_and(|id| id.contains("(<nil>)"))
}

/// Gives a made-up `random_password` a real hash, since the provider refuses any other text.
///
/// Only at version 2 may it be another password's: from version 1 the provider would keep that.
pub(super) fn make_plausible(state: &mut Value, stored: u64, number: usize) {
    if let (Some(result), true) = (state["result"].as_str(), state["bcrypt_hash"].is_string()) {
        let password = if stored == 2 && number % 2 == 1 { "another" } else { result };
        if let Ok(hash) = bcrypt::hash_with_salt(password, 4, [7; 16]) {
            state["bcrypt_hash"] = hash.format_for_version(bcrypt::Version::TwoA).into();
        }
    }
}
