//! `aws_db_instance`: schema versions 0 to 2.

use crate::engine::ProviderBuilder;

pub(super) fn register(provider: &mut ProviderBuilder) {
    provider
        .resource("aws_db_instance")
        .step(0, |state| state.set("delete_automated_backups", true))
        .step(1, |state| super::identify_by(state, "resource_id"));
}
