//! The types whose steps each touch an attribute or two, or none.

use crate::engine::{Attributes, StepError};
use crate::upgraders::shared::{Step, Table, add, mirror, parse_number, unchanged};

pub(super) const CHAINS: Table<Step> = &[
    ("aws_autoscaling_group", &[|state| add(state, "ignore_failed_scaling_activities", false)]),
    ("aws_backup_plan", &[schedule_in_utc]),
    ("aws_bcmdataexports_export", &[|state| mirror(state, "id", "arn")]),
    ("aws_cloudwatch_event_target", &[|state| add(state, "event_bus_name", "default")]),
    ("aws_db_instance", &[delete_automated_backups, |state| mirror(state, "resource_id", "id")]),
    ("aws_dx_connection", &[|state| parse_number(state, "vlan_id", Some(0))]),
    ("aws_ecs_service", &[parse_throughput]),
    ("aws_eks_cluster", &[|state| add(state, "bootstrap_self_managed_addons", true)]),
    // The provider means to correct a misspelt name, but looks for it as a flat key in JSON.
    ("aws_fsx_ontap_storage_virtual_machine", &[unchanged]),
    ("aws_kinesis_stream", &[|state| state.set("enforce_consumer_deletion", false)]),
    ("aws_lambda_invocation", &[default_lifecycle]),
    // The provider only drops blocks that its schema no longer has.
    ("aws_launch_template", &[unchanged]),
    ("aws_rds_cluster", &[delete_automated_backups]),
    (
        "aws_secretsmanager_secret_rotation",
        &[|state| state.set_default("rotate_immediately", true)],
    ),
    ("aws_securityhub_account", &[|state| state.set_default("enable_default_standards", true)]),
    // The provider sets a flat attribute that its schema does not have.
    ("aws_spot_fleet_request", &[unchanged]),
];

fn schedule_in_utc(state: &mut Attributes) -> Result<(), StepError> {
    state.for_each("rule", |rule| rule.set("schedule_expression_timezone", "Etc/UTC"))
}

fn delete_automated_backups(state: &mut Attributes) -> Result<(), StepError> {
    state.set("delete_automated_backups", true)
}

fn parse_throughput(state: &mut Attributes) -> Result<(), StepError> {
    parse_number(state, "volume_configuration.0.managed_ebs_volume.0.throughput", Some(0))
}

fn default_lifecycle(state: &mut Attributes) -> Result<(), StepError> {
    state.set_default("lifecycle_scope", "CREATE_ONLY")?;
    state.set_default("terraform_key", "tf")
}
