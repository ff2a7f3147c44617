//! `--upgrade-pulumi` through a Terraform binary.

use pretty_assertions::assert_eq;

use super::*;

const APPLY: &str = "apply s.json --auto-approve --upgrade-pulumi --provider azure@4.74.0 --enable azure --format json";

fn meta(version: &Value) -> Value {
    json!({"schema_version": version.to_string()}).to_string().into()
}

/// The plain attributes of a recorded input, under the bridge's default names.
fn outputs_of(input: &Value) -> Value {
    let camel = |name: &str| {
        let mut words = name.split('_');
        let first = words.next().unwrap().to_owned();
        words.fold(first, |name, word| name + &word[..1].to_uppercase() + &word[1..])
    };
    let plain =
        input.as_object().unwrap().iter().filter(|(_, it)| !it.is_array() && !it.is_object());
    plain.map(|(name, value)| (camel(name), value.clone())).collect()
}

#[test]
#[ignore = "needs real providers"]
fn an_azure_stack_gets_the_ids_that_the_binary_gives_when_asked_directly() {
    let (calls, catalogue) =
        (read_lines("testdata/azurerm-ids.jsonl"), read_json("upgraders/azurerm/catalogue.json"));
    let mut stack = pulumi_state("azure:core/resourceGroup:ResourceGroup", json!({"id": "group"}));
    let resources = stack["deployment"]["resources"].as_array_mut().unwrap();
    for call in &calls {
        let token = &catalogue["types"][call["type"].as_str().unwrap()]["pulumi"]["tokens"][0];
        let mut outputs = outputs_of(&call["input"]);
        if call["from"] != 0 {
            outputs["__meta"] = meta(&call["from"]);
        }
        let mut resource =
            pulumi_state(token.as_str().unwrap(), outputs)["deployment"]["resources"][1].take();
        resource["urn"] = format!("{}{}", resource["urn"].as_str().unwrap(), call["from"]).into();
        resources.push(resource);
    }
    let sandbox = Sandbox::new();
    sandbox.write("s.json", stack.to_string());

    let report = run(&sandbox, APPLY).exits(0).state();

    assert_eq!(report["notes"], json!([]));
    let after = sandbox.json("s.json");
    assert!(calls.len() > 100);
    for (call, resource) in calls.iter().zip(&items(&after["deployment"]["resources"])[2..]) {
        let found = [&resource["id"], &resource["outputs"]["id"], &resource["outputs"]["__meta"]];
        assert_eq!(found, [&call["id"], &call["id"], &meta(&call["to"])], "{}", call["type"]);
    }
    assert_eq!(run(&sandbox, APPLY).exits(0).state()["status"], "current");
}

#[rstest]
#[case::shown("plaintext", true)]
#[case::sealed("ciphertext", false)]
#[ignore = "needs real providers"]
fn a_binary_changes_only_what_its_step_does(#[case] envelope: &str, #[case] is_upgraded: bool) {
    let calls = read_lines("testdata/azurerm-ids.jsonl");
    let call = calls.iter().find(|it| it["type"] == "azurerm_dns_txt_record").unwrap();
    let mut outputs = json!({
        "__meta": meta(&json!(0)), "id": call["input"]["id"], "ttl": 300, "onlyInPulumi": "kept",
        "records": [{"value": "z"}, {"value": "a"}], "tags": {"costCentre": "a"},
        "zoneName": {SIGNATURE: SECRET, envelope: "\"hunter2\""},
    });
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.json",
        pulumi_state("azure:dns/txtRecord:TxtRecord", outputs.clone()).to_string(),
    );

    let report = run(&sandbox, &format!("{APPLY} --diff")).exits(0).never_says("hunter2").state();

    if is_upgraded {
        (outputs["id"], outputs["__meta"]) = (call["id"].clone(), meta(&call["to"]));
    } else {
        assert_eq!(kinds(&report["notes"]), ["needs-secret"]);
    }
    assert_eq!(sandbox.json("s.json")["deployment"]["resources"][1]["outputs"], outputs);
}
