//! `--format markdown`: its layout, and that it fits in a comment.

use pretty_assertions::assert_eq;
use serde_json::json;

use super::{LATEST, with_old_string};
use crate::support::*;

const LIMIT: usize = 65_000;

fn comment(sandbox: &Sandbox) -> String {
    let comment = sandbox.run(&format!("audit . {LATEST} --format markdown")).stdout;
    assert!(comment.len() < LIMIT, "{}", comment.len());
    assert_eq!(comment.matches("<details").count(), comment.matches("</details>").count());
    comment
}

fn rows(comment: &str, start: &str) -> usize {
    comment.lines().filter(|line| line.starts_with(&format!("| `{start}"))).count()
}

#[test]
fn the_summary_comes_first_and_then_what_needs_attention() {
    let sandbox = with_old_string();
    sandbox.write("z.tfstate", "{");
    let failed = sandbox.run("plan z.tfstate --format json").state();
    let cause = failed["notes"][0]["message"].as_str().unwrap();

    let ran = sandbox.run("plan . --provider random@3.9.0 --format markdown");

    let expected = format!(
        "### upstate: 2 states

| Status | States | Meaning |
| --- | ---: | --- |
| **failed** | 1 | could not be read, locked or written |
| pending | 1 | upstate apply has changes to write |

Notes: 1 error.

Checked 1 of 1 instance.

To upgrade: `upstate apply . --provider random@3.9.0`

<details open><summary><b>1 failed state</b></summary>

| State | Cause |
| --- | --- |
| `z.tfstate` | `{cause}` |

</details>

<details><summary><b>1 pending state</b></summary>

| State | Written by | Changes | Notes | Checked |
| --- | --- | --- | --- | --- |
| `s.tfstate` | `Terraform 1.5.7` | 1 schema |  | 1 of 1 |

<details><summary>Details</summary>

`s.tfstate`
```text
~ random_string.a  schema 1 -> 2
```

</details>
</details>

"
    );
    assert_eq!(ran.stdout, expected);
}

#[test]
fn three_hundred_states_each_have_a_row() {
    let sandbox = Sandbox::new();
    for n in 0..300 {
        let name = format!("accounts/production-eu-west-1/services/service-{n}/terraform.tfstate");
        sandbox.write(&name, if n % 30 == 29 { "{".into() } else { old_string() });
    }

    let comment = comment(&sandbox);

    assert_eq!(rows(&comment, "accounts/"), 300);
    assert!(comment.contains("<details open><summary><b>10 failed states"));
    let undetailed = 290 - comment.matches("```text").count();
    assert!(comment.contains(&format!("comment: the details of {undetailed} states.")));
}

#[test]
fn what_does_not_fit_is_counted_and_failures_come_first() {
    let sandbox = Sandbox::new();
    let long = "語".repeat(70);
    (0..600).for_each(|n| sandbox.write(&format!("a{long}{n}.tfstate"), old_string()));
    (0..40).for_each(|n| sandbox.write(&format!("z{n}.tfstate"), "{"));

    let comment = comment(&sandbox);

    assert_eq!(rows(&comment, "z"), 40);
    let missing = 600 - rows(&comment, "a");
    assert!(comment.contains(&format!("the rows of {missing} states ({missing} pending)")));
}

#[test]
fn one_huge_state_leaves_room_for_the_next() {
    let sandbox = with_old_string();
    let instance = |n| json!({"index_key": n, "schema_version": 1, "attributes": {}});
    let mut state = terraform_state("random_string", (0..5000).map(instance).collect());
    state["terraform_version"] = json!(format!("1.5.7-{}", "a".repeat(LIMIT)));
    sandbox.write("huge.tfstate", state.to_string());

    let comment = comment(&sandbox);

    let missing = 5000 - comment.matches("~ random_string.a[").count();
    assert!(comment.contains(&format!("… and {missing} more lines\n")));
    assert!(comment.contains("~ random_string.a  "));
}
