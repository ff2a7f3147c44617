//! `--forget`, and its file of `import` blocks.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use super::*;

pub(crate) const IMPORTS: &str = "upstate-imports.tf";
pub(crate) const RULES: &str = "--provider azurerm@4.74.0 --forget azurerm_sql_firewall_rule";
const RULE: &str = "azurerm_sql_firewall_rule.r";

fn one_rule(id: &str) -> Value {
    state_of([resource(RULE, with_id(id))])
}

/// The lines that are neither comments nor empty.
fn live(text: &str) -> Vec<&str> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect()
}

fn import_files(sandbox: &Sandbox) -> Vec<String> {
    sandbox.files().into_keys().filter(|name| name.contains("upstate-imports")).collect()
}

#[test]
fn it_gives_the_state_of_state_rm_and_the_import_that_terraform_applied() {
    let sandbox = recording("removed-type-azurerm");
    let before = sandbox.files();
    sandbox.run(&format!("plan . {RULES}")).exits(0).says(&format!("{IMPORTS}, with an `import`"));
    sandbox.run(&format!("plan . --diff {RULES}")).says("server_name: (sensitive) -> null");
    assert!(sandbox.files() == before);

    let report = apply(&sandbox, RULES);

    let forgotten =
        std::fs::read_to_string("testdata/repairs/removed-type-azurerm/forgotten.tfstate");
    assert_eq!(sandbox.text(STATE), forgotten.unwrap());
    let block = live(&sandbox.text(IMPORTS)).join("\n");
    assert!(block.starts_with("import {") && sandbox.text("main.tf").contains(&block), "{block}");
    let change = json!({"kind": "forget", "address": RULE,
                        "from": "azurerm_sql_firewall_rule", "to": "azurerm_mssql_firewall_rule"});
    assert_eq!(report["changes"], json!([change]));
    assert_eq!(report["coverage"], json!({"instances": 1, "checked": 1}));
}

#[test]
fn dependencies_and_check_results_follow() {
    let group = |name: &str, dependencies: &[&str]| {
        let mut group = resource(&format!("azurerm_resource_group.{name}"), with_id("g"));
        if !dependencies.is_empty() {
            group["instances"][0]["dependencies"] = dependencies.into();
        }
        group
    };
    let (block, other) = (&*format!("module.m.{RULE}"), "azurerm_resource_group.a");
    let rule = |key| resource(&format!("module.m[{key}] {RULE}"), with_id("r"));
    let mut state = state_of([rule(0), group("a", &[block]), group("b", &[other, block]), rule(1)]);
    let results = [check_result(block, &format!("module.m[0].{RULE}")), check_result(other, other)];
    state["check_results"] = json!(results);
    let sandbox = holding(&state);

    apply(&sandbox, RULES);

    let mut expected = state_of([group("a", &[]), group("b", &[other])]);
    expected["check_results"] = json!([results[1]]);
    assert_eq!(without_serial(&sandbox.text(STATE)), without_serial(&format!("{expected:#}")));
}

#[test]
fn with_the_last_check_result_the_list_goes_too() {
    let mut state = one_rule("a");
    state["check_results"] = json!([check_result(RULE, RULE)]);
    let sandbox = holding(&state);

    apply(&sandbox, RULES);

    assert_eq!(sandbox.json(STATE).get("check_results"), Some(&Value::Null));
}

#[rstest]
#[case::no_successor("azurerm_disk_pool.a", json!({}), "knows of no successor")]
#[case::another_object("azurerm_mysql_server.a", json!({}), "is azurerm_mysql_flexible_server, and it is not known")]
#[case::absorbed("azurerm_sql_active_directory_administrator.a", json!({}), "is azurerm_mssql_server, and it is not known")]
#[case::deposed(RULE, json!({"deposed": "00000001"}), "destroy it by hand")]
#[case::no_id(RULE, json!({"attributes": {"id": ""}}), "It had no id")]
#[case::no_attributes(RULE, json!({"attributes": null}), "It had no id")]
#[case::sensitive_id(
    RULE,
    json!({"attributes": {"id": "hunter2"}, "sensitive_attributes": [[{"type": "get_attr", "value": "id"}]]}),
    "only in the backup"
)]
#[case::name_is_code("azurerm_sql_server.a\n}\nlocals{", json!({}), "is not a valid one")]
#[case::module_is_code("module.m[file(\"x\")] azurerm_sql_server.a", json!({}), "is not a valid one")]
#[case::key_is_no_key(RULE, json!({"index_key": {"a": "\n"}}), "is not a valid one")]
fn what_is_not_known_gets_a_comment_and_no_block(
    #[case] address: &str,
    #[case] fields: Value,
    #[case] comment: &str,
) {
    let mut instances = with_id("the-id\nlocals {}");
    instances[0].as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let resource = resource(address, instances);
    let options =
        format!("--provider azurerm@4.74.0 --forget {}", resource["type"].as_str().unwrap());
    let sandbox = holding(&state_of([resource]));

    apply(&sandbox, &options);

    let text = sandbox.text(IMPORTS);
    assert!(
        live(&text).is_empty() && text.contains(comment) && !text.contains("hunter2"),
        "{text}"
    );
    assert_eq!(text.contains("the-id"), fields.get("attributes").is_none());
}

#[test]
fn a_flat_state_of_format_3_gives_its_ids() {
    let primary = json!({"id": "the-id", "attributes": {"id": "the-id"}, "tainted": true});
    let rule = json!({"type": "azurerm_sql_firewall_rule", "primary": primary, "provider": "provider.azurerm"});
    let module = json!({"path": ["root", "m"], "resources": {format!("{RULE}.1"): rule}});
    let sandbox = holding(&json!({"version": 3, "serial": 1, "lineage": "l", "modules": [module]}));

    apply(&sandbox, RULES);

    let text = sandbox.text(IMPORTS);
    let to = "  to = module.m.azurerm_mssql_firewall_rule.r[1]";
    assert_eq!(live(&text), ["import {", to, "  id = \"the-id\"", "}"]);
    assert!(text.contains("It was tainted"));
}

#[rstest]
#[case::has_it("--provider azurerm@3.62.1", "azurerm 3.62.1 has its type")]
#[case::no_release("", "pass --provider azurerm@VERSION")]
#[case::unknown_release("--provider azurerm@9.0.0", "not known to lack its type")]
fn it_is_refused_unless_the_release_is_known_to_lack_the_type(
    #[case] release: &str,
    #[case] cause: &str,
) {
    let options = format!("{release} --forget azurerm_sql_firewall_rule");

    refused(&holding(&one_rule("a")), &options).says(cause);
}

#[test]
fn a_state_that_is_blocked_for_another_reason_gets_no_file() {
    let resources = [RULE, "azurerm_sql_server.s"].map(|it| resource(it, with_id("a")));

    refused(&holding(&state_of(resources)), RULES).says("--forget azurerm_sql_server");
}

#[test]
fn a_fault_further_down_has_its_line_in_the_file() {
    let mut broken = resource("azurerm_resource_group.a", with_id("g"));
    broken["provider"] = "nonsense".into();
    let sandbox = holding(&state_of([resource(RULE, with_id("a")), broken]));
    let line = sandbox.text(STATE).lines().position(|it| it.contains("nonsense")).unwrap() + 1;

    sandbox.run(&format!("plan . {RULES}")).exits(1).says(&format!("line {line},"));
}

#[test]
fn it_warns_of_a_block_and_a_lock_file_that_would_create_the_resource_again() {
    let sandbox = holding(&one_rule("a"));
    sandbox.write("main.tf", "resource \"azurerm_sql_firewall_rule\" \"r\" {}\n");
    sandbox.write(".terraform.lock.hcl", lock_file("3.62.1").replace("random", "azurerm"));

    let ran = sandbox.run(&format!("plan . {RULES}")).exits(0);

    ran.says("would create another").says("pins azurerm 3.62.1").never_says("To upgrade");
}

#[test]
fn no_file_is_overwritten() {
    let sandbox = holding(&one_rule("a"));
    sandbox.write(IMPORTS, "# mine\n");
    std::os::unix::fs::symlink("nowhere", sandbox.path("upstate-imports-2.tf")).unwrap();

    apply(&sandbox, RULES);

    assert_eq!(import_files(&sandbox), ["upstate-imports-3.tf", IMPORTS]);
    assert_eq!(sandbox.text(IMPORTS), "# mine\n");
}

#[test]
fn a_rollback_keeps_a_file_that_was_edited() {
    let sandbox = holding(&one_rule("a"));
    apply(&sandbox, RULES);
    sandbox.write(IMPORTS, "# mine\n");

    sandbox.run("rollback --auto-approve").exits(0).says("stays (it has been edited)");

    assert_eq!((sandbox.json(STATE), &*sandbox.text(IMPORTS)), (one_rule("a"), "# mine\n"));
}

#[test]
fn a_rollback_removes_the_file_of_a_write_that_never_came() {
    let sandbox = holding(&one_rule("a"));
    let before = sandbox.files();
    apply(&sandbox, RULES);
    sandbox.write(STATE, &before[STATE]);

    sandbox.run("rollback --auto-approve").exits(0).says("1 unchanged");

    assert!(sandbox.files() == before);
}

#[rstest]
#[case::the_file("id", "upstate-imports.tf: ")]
#[case::the_backup("name", "cannot save a backup")]
fn if_either_cannot_be_written_nothing_is(#[case] large: &str, #[case] cause: &str) {
    let mut state = one_rule("a");
    state["resources"][0]["instances"][0]["attributes"][large] = "x".repeat(100_000).into();
    let sandbox = holding(&state);
    let before = sandbox.files();

    let line = format!("apply . --auto-approve {RULES}");
    sandbox.run_after("trap '' XFSZ; ulimit -f 16", &line).exits(1).says(cause);

    assert!(sandbox.files() == before);
}

#[test]
fn if_the_copy_is_refused_its_file_goes_again() {
    let (sandbox, mut other) = (holding(&one_rule("a")), one_rule("b"));
    other["lineage"] = "other".into();
    sandbox.write(&format!("out/{STATE}"), other.to_string());

    sandbox.run(&format!("apply {STATE} --out out {RULES}")).exits(1).says("another lineage");

    assert_eq!(import_files(&sandbox), [""; 0]);
}

/// A live file would have every workspace import the objects of one.
#[rstest]
#[case::workspace("terraform.tfstate.d/prod/terraform.tfstate", "apply . --auto-approve")]
#[case::other_state_left_out("prod.tfstate", "apply . --auto-approve --include prod.tfstate")]
#[case::saved_plan("prod.tfstate", "plan . --include prod.tfstate --save saved")]
fn where_states_share_a_directory_no_tool_reads_the_file(#[case] prod: &str, #[case] line: &str) {
    let sandbox = holding(&one_rule("default-id"));
    sandbox.write(prod, one_rule("prod-id").to_string());

    sandbox.run(&format!("{line} {RULES}")).exits(0).says("its ids are for this state alone");
    if line.starts_with("plan") {
        sandbox.run("apply --plan saved").exits(0);
    }

    let names = import_files(&sandbox);
    assert!(names.iter().all(|it| it.ends_with(".tf.txt") && !it.contains('/')), "{names:?}");
    let own = sandbox.text(names.iter().find(|it| it.contains("prod")).unwrap());
    assert!(own.contains("prod-id") && !own.contains("default-id"));
}

#[test]
fn a_copy_has_the_file_beside_it() {
    let sandbox = holding(&one_rule("a"));

    sandbox.run(&format!("apply . --out out {RULES}")).exits(0).says("out/upstate-imports.tf");

    assert_eq!(import_files(&sandbox), ["out/upstate-imports.tf"]);
    assert_eq!(sandbox.json(STATE), one_rule("a"));
}

#[test]
fn the_filter_writes_it_too() {
    let sandbox = Sandbox::new();

    let ran = sandbox.feed(&format!("apply - {RULES}"), one_rule("the-id").to_string()).exits(0);

    assert_eq!(ran.json()["resources"], json!([]));
    let [name] = &import_files(&sandbox)[..] else { panic!("{}", ran.stderr) };
    assert!(name.ends_with(".tf.txt") && sandbox.text(name).contains("the-id"));
}
