//! `aws_eks_cluster`: schema versions 0 to 1.

use crate::engine::ProviderBuilder;

pub(super) fn register(provider: &mut ProviderBuilder) {
    provider
        .resource("aws_eks_cluster")
        .step(0, |state| super::add(state, "bootstrap_self_managed_addons", true));
}
