//! The states under testdata/encrypted were written by OpenTofu 1.11.5.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use rstest::rstest;
use serde_json::{Value, json};

use super::*;

const PHRASE: &str = "made-up passphrase for tests";

fn text(name: &str) -> String {
    fs::read_to_string(format!("testdata/{name}")).unwrap()
}

fn parsed(bytes: impl AsRef<[u8]>) -> Value {
    serde_json::from_slice(bytes.as_ref()).unwrap()
}

fn environment(name: &str, value: &str) -> Inputs {
    let environment = [(name.to_owned(), value.to_owned())].into_iter().collect();
    Inputs { environment, ..Inputs::default() }
}

fn of_folder(name: &str, inputs: &Inputs) -> Encryption {
    let folder = format!("testdata/encrypted/{name}");
    Directory::at(folder.as_ref()).encryption(inputs).unwrap().unwrap()
}

fn of_text(settings: &str) -> Encryption {
    environment(VARIABLE, settings).encryption().unwrap().unwrap()
}

#[test]
fn a_state_opens_by_a_fallback_and_is_sealed_again_with_both_serials_raised() {
    let settings = text("encrypted/default/encryption.hcl").replace(
        "method = method.aes_gcm.main",
        "method = method.aes_gcm.kms
         fallback {
           method = method.unencrypted.old
           fallback { method = method.aes_gcm.main }
         }",
    );
    let others = r#"
        key_provider "aws_kms" "new" { kms_key_id = "alias/states" }
        method "aes_gcm" "kms" { keys = key_provider.aws_kms.new }
        method "unencrypted" "old" {}"#;
    let (encryption, before) = (of_text(&(settings + others)), text("encrypted.tfstate"));

    let (plain, sealer) = encryption.open(&before).unwrap();
    assert_eq!(plain, text("encrypted/default/plain.tfstate").as_bytes());
    assert_eq!(format!("{encryption:?} {sealer:?}"), "Encryption { methods: 3, .. } Sealer { .. }");

    let raised = String::from_utf8(plain).unwrap().replace(r#""serial":1"#, r#""serial":2"#);
    let [after, again] = [(); 2].map(|()| sealer.seal(raised.as_bytes()).unwrap());
    assert_ne!(after, again, "a nonce was used twice");
    let after = String::from_utf8(after).unwrap();
    let data = |envelope: &str| parsed(envelope)["encrypted_data"].as_str().unwrap().to_owned();
    let expected = before.replace(r#""serial":1"#, r#""serial":2"#);
    assert_eq!(after, expected.replace(&data(&before), &data(&after)));
    assert_eq!(encryption.open(&after).unwrap().0, raised.as_bytes());

    let disagreeing = encryption.open(&expected).unwrap_err().to_string();
    assert!(disagreeing.contains("`serial` is not that of the encrypted state"), "{disagreeing}");
}

#[rstest]
#[case("chained", environment("TF_VAR_phrase", PHRASE))]
#[case("merged", environment(VARIABLE, &text("encrypted/merged/encryption.json")))]
fn a_directory_opens_what_opentofu_pulls(#[case] name: &str, #[case] inputs: Inputs) {
    let encryption = of_folder(name, &inputs);

    let (plain, sealer) =
        encryption.open(&text(&format!("encrypted/{name}/terraform.tfstate"))).unwrap();

    assert_eq!(parsed(&plain), parsed(text(&format!("encrypted/{name}/pulled.json"))));
    let sealed = String::from_utf8(sealer.seal(&plain).unwrap()).unwrap();
    assert_eq!(encryption.open(&sealed).unwrap().0, plain);
}

#[test]
fn a_passphrase_with_no_value_is_asked_for() {
    let state = text("encrypted/chained/terraform.tfstate");

    let error = of_folder("chained", &Inputs::default()).open(&state).unwrap_err().to_string();

    assert!(error.contains("main.tf: line 9: var.phrase"), "{error}");
}

#[test]
fn no_settings_are_no_encryption() {
    let directory = Directory::at("testdata/workdirs/expressions".as_ref());
    assert!(directory.encryption(&environment(VARIABLE, " \n")).unwrap().is_none());
}

#[rstest]
#[case::wrong_key("", "", 1, "the passphrase or `aad` is not the one")]
#[case::endless("", "", 10_000_001, "from 1 to 10000000 iterations")]
#[case::renamed("main", "other", 1, "not written with the key provider key_provider.pbkdf2.other")]
#[case::other_provider(
    "pbkdf2",
    "gcp_kms",
    1,
    "line 1: upstate has the key provider pbkdf2, not gcp_kms"
)]
#[case::other_method(
    "aes_gcm",
    "external",
    1,
    "line 5: upstate has the method aes_gcm, not external"
)]
#[case::only_unencrypted("aes_gcm", "unencrypted", 1, "no method for `state` that decrypts")]
#[case::only_plans("state {", "plan {", 1, "no method for `state` that decrypts")]
#[case::cycle("passphrase =", "chain = key_provider.pbkdf2.main #", 1, "has a cycle")]
#[case::no_bytes("keys =", "aad = [256]\nkeys =", 1, "line 6: `aad` is not a list of bytes")]
fn what_cannot_be_opened_is_refused_with_its_cause(
    #[case] from: &str,
    #[case] to: &str,
    #[case] iterations: u64,
    #[case] cause: &str,
) {
    let mut envelope = parsed(text("encrypted.tfstate"));
    let recipe = json!({"salt": "c2FsdA==", "iterations": iterations, "hash_function": "sha512", "key_length": 32});
    envelope["meta"]["key_provider.pbkdf2.main"] =
        BASE64_STANDARD.encode(recipe.to_string()).into();
    let encryption = of_text(&text("encrypted/default/encryption.hcl").replace(from, to));

    let error = encryption.open(&envelope.to_string()).unwrap_err().to_string();

    assert!(error.contains(cause) && !error.contains(PHRASE), "{error}");
}

#[test]
fn broken_settings_are_not_quoted() {
    let settings = text("encrypted/default/encryption.hcl").replace("tests\"", "tests\" x");

    let error = environment(VARIABLE, &settings).encryption().unwrap_err().to_string();

    assert_eq!(error, "TF_ENCRYPTION: line 2: not valid HCL; correct it");
}
