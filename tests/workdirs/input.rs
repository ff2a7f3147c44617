//! Configurations that are wrong, too large, or saved in unusual ways.

use std::fmt::Write;

use rstest::rstest;

use super::*;

#[rstest]
#[case("local.a", "locals {\n a = local.b\n b = local.a\n}", "line 8: local.a depends on itself")]
#[case("local.a", "", "line 3: local.a is not defined")]
#[case("local.a", "locals { a = 1 }\nlocals { a = 2 }", "line 7: local.a is defined twice")]
#[case("try(var.a, 1)", "", "line 3: var.a is not declared")]
#[case("try(aws_vpc.main.id, 1)", "", "line 3: aws_vpc.main has no value before `init`")]
#[case("try(uuid(), 1)", "", "line 3: upstate cannot evaluate uuid()")]
#[case("1 / 3", "", "line 3: upstate cannot evaluate a number with so many digits")]
#[case("[1] == tolist([1])", "", "line 3: upstate cannot evaluate whether two collections")]
#[case("hunter2", "", "line 3: a bare word has no value")]
#[case("tonumber(\"hunter2\")", "", "line 3: tonumber(): expected a number")]
#[case("{ a = 1 }[\"hunter2\"]", "", "line 3: a map or list lacks the key")]
#[case("[\"hunter2\"]", "", "line 3: `path`: expected a string, but found a list")]
#[case("\"hunter2\" x", "", "line 3: not valid HCL")]
#[case("1\npth = \"hunter2\"", "", "line 4: `pth`: the local backend has no such attribute")]
#[case(
    "var.a",
    "variable \"a\" {\n type = bool\n default = \"hunter2\"\n}",
    "line 6: var.a: expected true or false"
)]
#[case(
    "md5(var.a)",
    "variable \"a\" {\n ephemeral = true\n default = \"hunter2\"\n}",
    "line 3: `path` comes from a sensitive"
)]
#[case("1", "terraform {\n cloud {}\n}", "line 7: a second backend, cloud or state_store block")]
#[case("1", "terraform {\n backend {}\n}", "line 7: `backend` is not a block of the form")]
fn an_error_gives_its_place_and_no_value(
    #[case] path: &str,
    #[case] rest: &str,
    #[case] message: &str,
) {
    showing(path, rest)
        .run(CHECK)
        .exits(1)
        .says(&format!("main.tf: {message}"))
        .never_says("hunter2");
}

#[rstest]
#[case("-var hunter2", "write -var NAME=VALUE")]
#[case("-var-file absent", "absent: no such file")]
#[case("-backend-config absent", "absent: no such file")]
#[case("-backend-config pth=hunter2", "-backend-config `pth`: the local backend has no such")]
fn a_bad_option_is_an_error(#[case] options: &str, #[case] message: &str) {
    showing("1", "")
        .run(&format!("{CHECK} {options}"))
        .exits(1)
        .says(message)
        .never_says("hunter2");
}

#[rstest]
fn options_in_the_environment_may_not_be_cut_short(
    #[values("-var 'a=hunter2", "-var a=hunter2 -var-file", "-var a=hunter2\\")] options: &str,
) {
    showing("1", "")
        .run_with(CHECK, &[("TF_CLI_ARGS", options)])
        .exits(1)
        .says("TF_CLI_ARGS ends within quotes or an option; correct it")
        .never_says("hunter2");
}

#[rstest]
#[case(r#"{"version": 3, "backend": {"type": "local", "config": "hunter2"}}"#)]
#[case(r#"{"version": 3, "backend": {"type": "local", "config": {"path": "hunter2"#)]
#[case(r#"{"version": 4, "resources": []}"#)]
fn a_damaged_record_is_an_error(#[case] text: &str) {
    let sandbox = showing("1", "");
    sandbox.write(RECORD, text);

    sandbox.run(CHECK).exits(1).says("terraform.tfstate: line 1: ").never_says("hunter2");
}

#[test]
fn what_the_block_does_not_need_is_not_evaluated() {
    let rest = "variable \"unset\" {}\nlocals {\n used = \"a\"\n id = aws_vpc.main.id\n}";
    let sandbox = showing("true ? local.used : timestamp()", rest);
    sandbox.write(
        "old.tf",
        "resource \"a\" \"b\" {\n  tags { \"quoted\" = \"terraform backend\" }\n}",
    );
    sandbox.write(".hidden.tf", backend("s3", ""));

    assert_eq!(shown(sandbox.run(CHECK)), "a");
}

#[rstest]
#[case::bom(|text: String| format!("\u{feff}{text}").into_bytes())]
#[case::crlf(|text: String| text.replace('\n', "\r\n").into_bytes())]
#[case::utf16(|text: String| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect())]
fn files_may_be_saved_in_other_ways(
    #[case] save: fn(String) -> Vec<u8>,
    #[values("tfvars-beats-environment", "rewritten-as-json")] name: &str,
) {
    let sandbox = case(name);
    for name in sandbox.files().into_keys() {
        sandbox.write(&name, save(sandbox.text(&name)));
    }

    assert_eq!(sandbox.run(CHECK).exits(0).json()["status"], "unchanged");
}

/// `count` locals, each made from the one before by `step`, in which `@` stands for that one.
fn chain(step: &str, count: usize) -> Sandbox {
    let mut locals = String::from("locals {\n l0 = \"ab\"\n");
    for index in 1..=count {
        writeln!(locals, " l{index} = {}", step.replace('@', &format!("local.l{}", index - 1)))
            .unwrap();
    }
    showing(&format!("local.l{count}"), &(locals + "}\n"))
}

#[test]
fn a_local_is_evaluated_once() {
    assert_eq!(shown(chain("coalesce(@, @, @)", 100).run(CHECK)), "ab");
}

#[rstest]
#[case::deep("@", 5000)]
#[case::deep_calls("try(\"%{if true}${[for x in [1] : lower(@)][0]}%{endif}\")", 5000)]
#[case::doubling("\"${@}${@}\"", 60)]
#[case::nesting("[[[[[@]]]]]", 30)]
#[case::squaring("replace(@, \"\", @)", 60)]
#[case::loops("[for a in range(999) : [for b in range(999) : [for c in range(999) : 1]]]", 1)]
#[case::including_itself("templatefile(\"self.tftpl\", {})", 1)]
fn a_blow_up_is_refused(#[case] step: &str, #[case] count: usize) {
    let sandbox = chain(step, count);
    sandbox.write("self.tftpl", r#"${templatefile("self.tftpl", {})}"#);

    sandbox.run(CHECK).exits(1).says("past upstate's limit");
}

#[rstest]
#[case("wide.tf", format!("terraform {{\n backend = {{\n{}", "a = 1\n".repeat(20_000)), "limit of 20000")]
#[case("old-mac.tf", backend("s3", "").replace('\n', "\r"), "lines end in CR alone")]
#[case("big.tf", "#".repeat(5 << 20), "larger than 4 MiB")]
#[case("deep.tf", format!("terraform {{\n backend = {}", "[".repeat(100_000)), "limit of 64 levels")]
#[case("long.tf", backend("s3", &format!("key = {}1", "1 + ".repeat(200))), "or 128 operators")]
#[case("deep.tf.json", format!("{{\"terraform\": {{\"backend\": {}", "[".repeat(100_000)), "200 levels")]
fn a_file_that_cannot_be_parsed_is_refused_with_the_cause(
    #[case] name: &str,
    #[case] text: String,
    #[case] message: &str,
) {
    let sandbox = showing("1", "");
    sandbox.write(name, text);

    sandbox.run(CHECK).exits(1).says(name).says(message);
}

/// Each is `"last"` in OpenTofu: see `real_tools`.
pub(super) const REPEATED_KEYS: [&str; 7] = [
    r#"{ a = "first", a = "last" }.a"#,
    r#"{ "a" : "first", "a" : "second", "a" : "last" }.a"#,
    r#"{ a = "first", "a" = "second", a = "last" }.a"#,
    r#"{ a = { b = "x", b = "first" }, a = { b = "y", b = "last" } }.a.b"#,
    r#"{ (true ? "é" : "b") = "first", (true ? "é" : "b") = "last" }["é"]"#,
    r#""${{ 1 = "first", 1 = "last" }[1]}""#,
    "trimspace(<<-END\n  ${{ a = \"first\", a = \"last\" }.a}\n  END\n)",
];

#[test]
fn the_last_of_a_repeated_key_holds() {
    for expression in REPEATED_KEYS {
        assert_eq!(shown(showing(expression, "").run(CHECK)), "last", "{expression}");
    }
}

#[test]
fn repeated_keys_move_no_line_and_have_a_limit() {
    let repeating =
        |times: usize| format!("locals {{\n a = {{ {} }}\n", "k = 1, ".repeat(times + 1));

    showing("local.b", &(repeating(64) + " b = local.c\n c = 1\n}")).run(CHECK).exits(0);
    showing("local.b", &(repeating(9) + " b = local.c\n\n\n}")).run(CHECK).says("line 8: local.c");
    showing("1", &(repeating(65) + "}")).run(CHECK).exits(1).says("more than 64 times");
}
