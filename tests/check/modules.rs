//! The modules that a root calls: local, installed, missing and endless ones. And unusable files.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use super::*;

fn call(source: &str) -> String {
    format!("module \"m\" {{\n  source = \"{source}\"\n}}\n")
}

#[test]
fn a_shared_module_is_reported_once_with_its_roots() {
    let caller = call("../shared");
    let sandbox = sandbox(&[
        ("a/main.tf", &caller),
        ("b/main.tf", &caller),
        ("c/main.tf", SOUND),
        ("shared/main.tf", BROKEN),
    ]);

    let text =
        sandbox.run(CHECK).exits(2).says("in 2 roots: a, b").says("1 is ready, 2 need changes");
    let report = sandbox.run(&format!("{CHECK} --format json")).json();

    assert_eq!(text.stdout.matches("shared/main.tf:2: gone = 1").count(), 1, "{}", text.stdout);
    assert_eq!(places(&report), ["shared/main.tf:2 error argument-removed"; 2]);
}

#[test]
fn a_shared_module_is_judged_by_each_roots_own_lock_file() {
    let (caller, new, old) = (call("../shared"), lock_file("3.9.0"), lock_file("3.1.0"));
    let sandbox = sandbox(&[
        ("a/main.tf", &caller),
        ("a/.terraform.lock.hcl", &new),
        ("b/main.tf", &caller),
        ("b/.terraform.lock.hcl", &old),
        ("c/main.tf", &caller),
        ("shared/main.tf", &call("../inner")),
        ("inner/main.tf", SOUND),
    ]);

    let ran = sandbox.run("check --workdirs . --format json").exits(1);

    assert_eq!(verdicts(&ran.json()), ["./a null ready", "./b null unknown", "./c null unknown"]);
    ran.says("no schema of hashicorp/random 3.1.0").says("--provider random@VERSION");
}

fn installed(written: &str, constraint: &str, recorded: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let record = json!({"Key": "outer.m", "Source": recorded, "Version": "1.2.0", "Dir": ".terraform/modules/m"});
    for root in ["a", "b"] {
        sandbox.write(&format!("{root}/main.tf"), "module \"outer\" { source = \"../outer\" }");
        sandbox.write(
            &format!("{root}/.terraform/modules/modules.json"),
            json!({"Modules": [record]}).to_string(),
        );
        sandbox.write(&format!("{root}/.terraform/modules/m/main.tf"), BROKEN);
    }
    sandbox.write(
        "outer/main.tf",
        call(written).replace('}', &format!("version = \"{constraint}\"\n}}")),
    );
    sandbox
}

#[test]
fn an_installed_module_is_checked_and_is_not_the_users_to_edit() {
    let sandbox = installed("acme/pet/random", "~> 1.0", "registry.terraform.io/acme/pet/random");

    let ran = sandbox.run(CHECK).exits(2);

    ran.says("a/.terraform/modules/m/main.tf:2")
        .says("in 2 roots")
        .says("calls such as outer/main.tf:1 to");
}

#[rstest]
#[case::other_version("acme/pet/random", "~> 2.0", "registry.terraform.io/acme/pet/random")]
#[case::other_folder("acme/pet/random", "~> 1.0", "registry.terraform.io/acme/pet/random//sub")]
#[case::other_ref(
    "git::https://u:hunter2@example.test/a.git?ref=v2",
    "1.2.0",
    "git::https://u:hunter2@example.test/a.git?ref=v1"
)]
fn a_stale_copy_is_not_taken_for_the_module(
    #[case] written: &str,
    #[case] constraint: &str,
    #[case] recorded: &str,
) {
    let ran = installed(written, constraint, recorded).run(CHECK).exits(1);

    ran.says("outer/main.tf:1").says("neither local nor installed").never_says("hunter2");
}

#[rstest]
#[case::missing(&call("./nowhere"), "nowhere")]
#[case::itself(&call("./"), "leads back to its own module")]
#[case::computed("module \"m\" { source = var.source }", "not a plain string")]
#[case::invalid(
    "resource \"random_pet\" \"a\" {\n key = \"hunter2\n",
    "main.tf: line 2: not valid HCL"
)]
#[case::in_a_block_that_is_not_judged("moved {\n = }", "main.tf: line 2: not valid HCL")]
#[case::an_action("action \"random_roll\" \"a\" {}", "does not check actions")]
fn what_cannot_be_read_is_unknown(#[case] text: &str, #[case] cause: &str) {
    let sandbox = sandbox(&[
        ("main.tf", text),
        ("a.tfvars", ""),
        ("pet.tf", SOUND),
        ("terraform.tfstate.d/x", ""),
    ]);

    sandbox.run(CHECK).exits(1).says(cause).says("1 is unknown").never_says("hunter2");
}

#[test]
fn modules_that_only_call_each_other_are_not_passed_over() {
    let sandbox = sandbox(&[
        ("a/main.tf", &call("../b")),
        ("b/main.tf", &call("../a")),
        ("c/main.tf", SOUND),
    ]);

    sandbox.run(CHECK).exits(1).says("leads back to its own module");
}

#[test]
fn calls_that_double_at_each_level_are_followed_once() {
    let sandbox = sandbox(&[("m40/main.tf", BROKEN)]);
    for level in 0..40 {
        let once = call(&format!("../m{}", level + 1));
        sandbox.write(&format!("m{level}/main.tf"), once.replace("\"m\"", "\"n\"") + &once);
    }

    let report = sandbox.run(&format!("{CHECK} --format json")).exits(2).json();

    assert_eq!(places(&report), ["m40/main.tf:2 error argument-removed"]);
}

#[test]
fn endless_nesting_is_refused() {
    let chain: String = (0..5000).map(|it| format!("l{it} = [local.l{}]\n", it + 1)).collect();
    let sandbox =
        sandbox(&[("a/main.tf", &format!("{SOUND}locals {{\n{chain}l5000 = random_pet.a\n}}"))]);
    for level in 0..70 {
        sandbox.write(&format!("m{level}/main.tf"), call(&format!("../m{}", level + 1)));
    }

    sandbox.run(CHECK).exits(1).says("nest more than 400 deep").says("nest more than 64 deep");
}

#[rstest]
#[case::bom([b"\xEF\xBB\xBF", BROKEN.as_bytes()].concat())]
#[case::crlf(BROKEN.replace('\n', "\r\n").into_bytes())]
#[case::utf16(format!("\u{feff}{BROKEN}").encode_utf16().flat_map(u16::to_le_bytes).collect())]
fn a_file_as_people_save_it_gives_the_same_line(#[case] bytes: Vec<u8>) {
    let sandbox = Sandbox::new();
    sandbox.write("main.tf", bytes);

    sandbox.run(CHECK).exits(2).says("  main.tf:2: gone = 1\n");
}
