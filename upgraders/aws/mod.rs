//! `hashicorp/aws`.

mod batch_compute_environment;
mod batch_job_queue;
mod blocks;
mod cloudtrail;
mod cloudwatch_event_rule;
mod elasticache_replication_group;
mod ids;
mod instance;
mod provider_only;
mod s3_bucket_lifecycle_configuration;
mod short_chains;

use super::shared::build_in;
use crate::engine::ProviderBuilder;

pub(super) fn register(provider: &mut ProviderBuilder) {
    build_in(provider, ids::CHAINS);
    build_in(provider, short_chains::CHAINS);
    batch_compute_environment::register(provider);
    batch_job_queue::register(provider);
    blocks::register(provider);
    cloudtrail::register(provider);
    cloudwatch_event_rule::register(provider);
    elasticache_replication_group::register(provider);
    instance::register(provider);
    provider_only::register(provider);
    s3_bucket_lifecycle_configuration::register(provider);
}
