//! `--workdirs` on a repository whose root modules have local and S3 backends.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};

use super::servers::*;
use crate::support::*;

fn backend_block(store: &Store) -> String {
    let (backend, block) = store.block(store.port);
    let lines =
        block.as_object().unwrap().iter().map(|(name, it)| format!("{name} = {}\n", inline(it)));
    let lines = lines.collect::<String>().replace("\"app\"", "\"${local.name}\"");
    format!("terraform {{\nbackend \"{backend}\" {{\n{lines}}}\n}}\nlocals {{ name = \"app\" }}\n")
}

#[test]
#[ignore = "needs the emulators"]
fn twenty_root_modules_are_each_upgraded_to_their_own_release() {
    let census = read_json("testdata/census.json");
    let releases: Vec<&String> = census["random"].as_object().unwrap().keys().collect();
    // Its legacy address gives every release something to write.
    let mut old = read_json("testdata/fleet/tf012-pinned/terraform.tfstate");
    old["resources"].as_array_mut().unwrap().retain(|it| it["type"] != "random_id");
    let (sandbox, old) = (Sandbox::new(), old.to_string());
    let stores: Vec<Option<Store>> = (0..20)
        .map(|number| {
            [None, Some(Kind::S3), None, Some(Kind::DynamoDb)][number % 4].map(Store::new)
        })
        .collect();
    for (number, store) in stores.iter().enumerate() {
        let write = |name: &str, text: &str| sandbox.write(&format!("repo/{number}/{name}"), text);
        write(".terraform.lock.hcl", &lock_file(releases[number % releases.len()]));
        write("child.tf", "module \"child\" { source = \"../child\" }");
        match store {
            Some(store) => {
                write("main.tf", &backend_block(store));
                store.put(&store.workspace(if number < 4 { "dev" } else { "default" }), &old);
            }
            None => write("terraform.tfstate", &old),
        }
    }
    sandbox.write("repo/child/main.tf", "variable \"unused\" {}");
    let state = |number: usize| match &stores[number] {
        Some(store) => store.get(&store.workspace(if number < 4 { "dev" } else { "default" })),
        None => sandbox.text(&format!("repo/{number}/terraform.tfstate")),
    };

    let ran = sandbox.run("apply --workdirs repo --auto-approve");

    ran.exits(0).says("20 states: 20 upgraded.").never_says("hunter2");
    for number in 0..20 {
        let versions = &census["random"][releases[number % releases.len()]]["versions"];
        for resource in items(&state(number).parse::<Value>().unwrap()["resources"]) {
            let wanted = versions.get(resource["type"].as_str().unwrap());
            assert_eq!(&resource["instances"][0]["schema_version"], wanted.unwrap_or(&json!(0)));
        }
    }
    sandbox.run("rollback --auto-approve").exits(0).says("20 restored");
    assert!((0..20).all(|number| state(number) == old));
}

#[test]
#[ignore = "needs the emulators"]
fn a_pulumi_project_leads_to_its_own_stacks_in_a_bucket() {
    let (store, sandbox) = (Store::new(Kind::S3), Sandbox::new());
    let checkpoint = crate::pulumi_backend::checkpoint();
    for project in ["app", "other"] {
        store.put(&format!("team/.pulumi/stacks/{project}/dev.json"), &checkpoint);
    }
    let query =
        format!("endpoint=http://127.0.0.1:{}&s3ForcePathStyle=true&region=us-east-1", store.port);
    sandbox.write(
        "Pulumi.yaml",
        format!("name: app\nbackend:\n  url: s3://{}/team?{query}\n", store.name),
    );
    let credentials = [("AWS_ACCESS_KEY_ID", "test"), ("AWS_SECRET_ACCESS_KEY", "test")];

    let ran = sandbox.run_with("apply --workdirs . --enable aws --auto-approve", &credentials);

    ran.exits(0).says("stacks/app/dev.json").says("1 state: 1 upgraded.");
}

#[rstest]
#[ignore = "needs the emulators"]
fn a_lock_that_is_only_in_a_backend_file_is_not_passed(
    #[values("", "use_lockfile = true")] other: &str,
) {
    let (store, sandbox) = (Store::new(Kind::DynamoDb), Sandbox::new());
    let table = format!("dynamodb_table = \"{}\"", store.name);
    sandbox.write("main.tf", backend_block(&store).replace(&table, other));
    sandbox.write("envs/prod.tfbackend", &table);
    store.put("app", old_string());
    store.lock("app");
    let apply = |more| {
        sandbox.run(&format!("apply --workdirs . --provider random@3.9.0 --auto-approve {more}"))
    };

    apply("").exits(1).says("nothing says how it is locked");
    apply("-backend-config=region=us-east-1").exits(1).says("nothing says how it is locked");
    apply("-backend-config=envs/prod.tfbackend").exits(1).says("locked by ci@runner");
    assert_eq!(store.get("app"), old_string());

    apply("-lock=false").exits(0);
    sandbox.run(ROLLBACK).exits(1).says("nothing says how it is locked");
}

#[test]
fn only_init_shows_that_a_block_has_no_lock() {
    let (store, sandbox) = (Store::new(Kind::Http), Sandbox::new());
    let block = backend_block(&store);
    let lines: Vec<_> = block.lines().filter(|line| !line.contains("lock_address")).collect();
    sandbox.write("main.tf", lines.join("\n"));
    sandbox.write("rest.tfbackend", "retry_max = 1");
    store.put("app", old_string());
    let apply = "apply --workdirs . --provider random@3.9.0 --auto-approve";

    sandbox.run(apply).exits(1).says("run `init`").says("-lock=false");
    assert_eq!(store.get("app"), old_string());
    sandbox.run(&format!("{apply} -backend-config=rest.tfbackend")).exits(0).says("1 upgraded");
}
