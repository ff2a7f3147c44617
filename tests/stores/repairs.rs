//! The repairs from end to end: Terraform refuses a state, upstate repairs it, and Terraform plans.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::servers::*;
use super::terraform::{init, terraform};
use crate::repairs::{STATE, apply, forget, holding, recording, resource, retype, state_of};
use crate::support::*;

const AZURERM: &str = r#"provider "azurerm" {
  features {}
  subscription_id                 = "00000000-0000-0000-0000-000000000000"
  tenant_id                       = "tenant"
  client_id                       = "provider"
  client_secret                   = "hunter2-proof"
  use_cli                         = false
  resource_provider_registrations = "none"
}
"#;
const GROUP: &str = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/group1";
const SERVER: &str = "Microsoft.Sql/servers/server1";

fn plans_no_change(sandbox: &Sandbox) {
    terraform(sandbox, ".", "plan -detailed-exitcode").exits(0);
}

fn azurerm_4(sandbox: &Sandbox, configuration: &str) {
    sandbox.write("main.tf", format!("{AZURERM}{configuration}"));
    init(sandbox, ".", "azurerm-4.74.0").exits(0);
}

/// The address, the actions and the import id of each instance in a plan.
fn planned(sandbox: &Sandbox) -> Vec<Value> {
    terraform(sandbox, ".", "plan -out=../plan").exits(0);
    let plan = terraform(sandbox, ".", "show -json ../plan").exits(0).json();
    let changes = items(&plan["resource_changes"]).iter();
    changes
        .map(|it| json!([it["index"], it["change"]["actions"], it["change"]["importing"]["id"]]))
        .collect()
}

#[test]
#[ignore = "needs the emulators"]
fn repair_is_the_way_back_from_aws_6_to_5() {
    let sandbox = Sandbox::with("testdata/repairs/downgrade");
    init(&sandbox, ".", "aws-6.46.0").exits(0);
    terraform(&sandbox, ".", "apply -auto-approve").exits(0);
    assert_eq!(items(&sandbox.json(STATE)["resources"]).len(), 12);
    init(&sandbox, ".", "aws-5.100.0").exits(0);
    terraform(&sandbox, ".", "plan").exits(1).says("managed by newer provider version");
    terraform(&sandbox, ".", "show -json").exits(1);
    sandbox.run("plan .").exits(1).says("upstate plan . --repair");

    apply(&sandbox, "--repair --strict");

    plans_no_change(&sandbox);
    terraform(&sandbox, ".", "show -json").exits(0);
    init(&sandbox, ".", "aws-6.46.0").exits(0);
    plans_no_change(&sandbox);
}

#[test]
#[ignore = "needs the emulators"]
fn after_retype_the_plan_has_no_change() {
    let sandbox = Sandbox::new();
    let new = recording("retype-aws").text("main.tf");
    let old = new.replace("aws_s3_object", "aws_s3_bucket_object").replace("aws_lb_", "aws_alb_");
    sandbox.write("main.tf", old);
    init(&sandbox, ".", "aws-6.46.0").exits(0);
    terraform(&sandbox, ".", "apply -auto-approve").exits(0);
    sandbox.run(&format!("plan . {}", retype::AWS)).exits(1).says("would destroy it");
    sandbox.write("main.tf", new);
    terraform(&sandbox, ".", "plan").exits(0).says("2 to add, 0 to change, 2 to destroy");

    apply(&sandbox, retype::AWS);

    plans_no_change(&sandbox);
}

#[test]
#[ignore = "needs the emulators"]
fn after_forget_the_plan_imports_and_destroys_nothing() {
    let sandbox = recording("removed-type-azurerm");
    let recorded = sandbox.text("main.tf");
    azurerm_4(
        &sandbox,
        &recorded[recorded.find("resource \"").unwrap()..recorded.find("removed {").unwrap()],
    );
    terraform(&sandbox, ".", "plan").exits(1).says("no schema available");

    apply(&sandbox, forget::RULES);

    let id = format!("{GROUP}/providers/{SERVER}/firewallRules/rule1");
    assert_eq!(planned(&sandbox), [json!([null, ["no-op"], id])]);
}

#[test]
#[ignore = "needs the emulators"]
fn terraform_reads_keys_and_ids_as_the_text_that_they_were() {
    let mut keys = ["\"]\n}\\", "$${a}", "$%{if}", "${file(1)}", "%%{", "é\u{202e}\u{1f600}"];
    keys.sort_unstable();
    let id = |key: usize| format!("{GROUP}/providers/{SERVER}/firewallRules/${{r}}\"{key}");
    let instances = keys
        .iter()
        .enumerate()
        .map(|(at, key)| json!({"index_key": key, "attributes": {"id": id(at)}}));
    let module = r#"module.m["$${a}\n\"$%%{"]"#;
    let rules = resource(&format!("{module} azurerm_sql_firewall_rule.r"), instances.collect());
    let sandbox = holding(&state_of([rules]));
    sandbox.write("m/keys.json", json!(keys).to_string());
    let rule = format!(
        r#"resource "azurerm_mssql_firewall_rule" "r" {{
  for_each         = {{ for at, key in jsondecode(file("m/keys.json")) : key => at }}
  name             = "$${{r}}\"${{each.value}}"
  server_id        = "{GROUP}/providers/{SERVER}"
  start_ip_address = "10.0.0.1"
  end_ip_address   = "10.0.0.1"
}}"#
    );
    sandbox.write("m/main.tf", rule);
    let key = &module["module.m".len()..];
    azurerm_4(
        &sandbox,
        &format!("module \"m\" {{\nsource = \"./m\"\nfor_each = toset({key})\n}}\n"),
    );

    sandbox.run(&format!("apply . --auto-approve {}", forget::RULES)).exits(0);

    let expected = keys.iter().enumerate().map(|(at, key)| json!([key, ["no-op"], id(at)]));
    let mut planned = planned(&sandbox);
    planned.sort_by_key(|it| it[0].as_str().unwrap().to_owned());
    assert_eq!(planned, Vec::from_iter(expected));
}

/// The ids have the forms that azurerm 3.117.1 stores. The stand-in has none of these objects but
/// the rule, and says which it was asked for.
#[test]
#[ignore = "needs the emulators"]
fn every_successor_that_is_imported_reads_the_object_with_the_stored_id() {
    let managed = "Microsoft.Sql/managedInstances/managed1";
    let ids = [
        ("dashboard", "Microsoft.Portal/dashboards/board1".to_owned()),
        ("graph_account", "Microsoft.GraphServices/accounts/account1".to_owned()),
        ("monitor_action_rule_action_group", "Microsoft.AlertsManagement/actionRules/a".to_owned()),
        ("monitor_action_rule_suppression", "Microsoft.AlertsManagement/actionRules/b".to_owned()),
        ("sql_database", format!("{SERVER}/databases/database1")),
        ("sql_elasticpool", format!("{SERVER}/elasticPools/pool1")),
        ("sql_failover_group", format!("{SERVER}/failoverGroups/group1")),
        ("sql_firewall_rule", "Microsoft.Sql/servers/server2/firewallRules/rule1".to_owned()),
        ("sql_managed_database", format!("{managed}/databases/database1")),
        ("sql_managed_instance", managed.to_owned()),
        (
            "sql_managed_instance_active_directory_administrator",
            format!("{managed}/administrators/activeDirectory"),
        ),
        (
            "sql_managed_instance_failover_group",
            "Microsoft.Sql/locations/west/instanceFailoverGroups/group1".to_owned(),
        ),
        ("sql_server", SERVER.to_owned()),
        ("sql_virtual_network_rule", format!("{SERVER}/virtualNetworkRules/rule1")),
        ("template_deployment", "Microsoft.Resources/deployments/template1".to_owned()),
    ]
    .map(|(name, path)| (format!("azurerm_{name}"), format!("{GROUP}/providers/{path}")));
    let labels = read_json("upgraders/azurerm/successors.json")["resources"].take();
    let labelled = labels.as_object().unwrap().iter().filter(|(_, it)| it["same_id"] == true);
    assert!(labelled.map(|(name, _)| name).eq(ids.iter().map(|(name, _)| name)));
    let stored = |(name, id): &(String, String)| {
        resource(&format!("{name}.a"), json!([{"attributes": {"id": id}}]))
    };
    let sandbox = holding(&state_of(ids.iter().map(stored)));
    azurerm_4(&sandbox, "");
    let options: String = ids.iter().map(|(name, _)| format!(" --forget {name}")).collect();

    sandbox.run(&format!("apply . --auto-approve {options}")).exits(0).says("for 15 of 15");

    let ran = terraform(&sandbox, ".", "plan -json -generate-config-out=generated.tf").exits(1);
    // A database's links are read before the database is. Azure ignores letter case.
    let said = ran.stdout.replace("/replicationLinks.", ".").to_lowercase();
    let is_asked = |id: &str| said.contains(&format!("asked for {id}.").to_lowercase());
    let missed: Vec<_> = ids.iter().filter(|(_, id)| !is_asked(id)).collect();
    assert!(missed.is_empty(), "{missed:?}");
}

on_stores!(a_remote_state_has_its_imports_in_its_root_module: s3; http);
fn a_remote_state_has_its_imports_in_its_root_module(kind: Kind) {
    let (store, old) = (Store::new(kind), recording("removed-type-azurerm").text(STATE));
    let name = store.workspace("default");
    store.put(&name, &old);
    let sandbox = fleet(&(store.target(None, &store.settings()) + "workdir = \"root\"\n"));
    sandbox.write("root/main.tf", "");
    let before = sandbox.files();

    sandbox.run(&format!("{APPLY} {}", forget::RULES)).exits(0);

    assert!(!store.get(&name).contains("rule1"));
    assert!(sandbox.text(&format!("root/{}", forget::IMPORTS)).contains("rule1"));
    sandbox.run(ROLLBACK).exits(0);
    assert!(store.get(&name) == old && sandbox.files() == before);
}

on_stores!(a_remote_state_has_its_older_backup_named: s3; http);
fn a_remote_state_has_its_older_backup_named(kind: Kind) {
    let store = Store::new(kind);
    let (name, sandbox) = (store.workspace("default"), store.sandbox());
    store.put(&name, old_string());
    sandbox.run(APPLY).exits(0);

    let ran =
        sandbox.run(&format!("{PLAN} --provider random@3.1.0")).exits(1).never_says("hunter2");

    let command = shlex::split(ran.stdout.split('`').nth(1).unwrap()).unwrap();
    sandbox.run(&format!("{} --auto-approve", command[1..].join(" "))).exits(0);
    assert_eq!(store.get(&name), old_string());
}
