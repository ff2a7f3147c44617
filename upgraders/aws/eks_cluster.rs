//! `aws_eks_cluster`: schema versions 0 to 1.

use crate::engine::ProviderBuilder;

pub(super) fn register(provider: &mut ProviderBuilder) {
    provider
        .resource("aws_eks_cluster")
        .step(0, |state| state.set_default("bootstrap_self_managed_addons", true));
}
