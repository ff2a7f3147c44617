"""What an apply leaves behind: journals, backups, lock records, locks and the upgraded states."""

import base64
import json
import os
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from inputs import pulumi_deployment, terraform_state
from scene import Scene, Texts, write, write_json

RANDOM = "--provider random@3.9.0"
AWS = {"AWS_ACCESS_KEY_ID": "made-up-key", "AWS_SECRET_ACCESS_KEY": "made-up"}
S3 = "region=eu-west-1&use_path_style=true&endpoints.s3=http://s3.test"

FLEET = """version = 1
providers.random = "3.9.0"

[[target]]
location = "http://http.test/unlocked"
settings.username = "me"
from_env.password = "STATES_PASSWORD"
lock = false

[[target]]
backend = "s3"
from_env = { access_key = "STATES_KEY", secret_key = "STATES_PASSWORD" }

[target.settings]
bucket = "states"
key = "app.tfstate"
region = "eu-west-1"
endpoints.s3 = "http://s3.test"
use_path_style = true
use_lockfile = true
"""

ROOT_MODULE = """terraform {
  backend "http" {
    address        = "http://http.test/app"
    lock_address   = "http://http.test/app"
    unlock_address = "http://http.test/app"
    username       = "me"
    password       = "made-up"
  }
}
"""


@dataclass
class Case:
    """The targets and options of an apply, and what it finds."""

    arguments: str
    env: Texts = field(default_factory=dict)
    files: Texts = field(default_factory=dict)
    objects: Texts = field(default_factory=dict)
    leaves_locks: bool = False


def states(*names: str) -> Texts:
    return {name: terraform_state(name) for name in names}


def local_case(inputs: Path) -> Case:
    """A state in format 3, one in format 4, and a Pulumi export."""
    names = {
        "old.tfstate": "fleet/tf011-tainted-deposed/terraform.tfstate",
        "export.json": "export.json",
    }
    files = {name: (inputs / source).read_text() for name, source in names.items()}
    return Case(f". {RANDOM} --enable aws", files=files | states("app/terraform.tfstate"))


def cases(inputs: Path) -> dict[str, Case]:
    http = "http://http.test/app"
    checkpoint = {"stack": "organization/app/dev", "latest": pulumi_deployment()}
    stack = json.dumps({"version": 3, "checkpoint": checkpoint}) + "\n"
    customer_key = base64.b64encode(b"a made-up key, only for the test").decode()
    # The fewest iterations that OpenTofu allows keep the test quick.
    encryption = (inputs / "encrypted/encryption.hcl").read_text()
    encryption = encryption.replace("  passphrase", "  iterations = 200000\n  passphrase", 1)
    dynamodb = "dynamodb_table=locks&endpoints.dynamodb=http://dynamodb.test"
    return {
        "local": local_case(inputs),
        "encrypted": Case(
            f"terraform.tfstate {RANDOM}",
            env={"TF_ENCRYPTION": encryption},
            files={"terraform.tfstate": (inputs / "encrypted/terraform.tfstate").read_text()},
        ),
        "fleet-file": Case(
            "--fleet fleet.toml",
            env={"STATES_KEY": "made-up-key", "STATES_PASSWORD": "made-up"},
            files={"fleet.toml": FLEET},
            objects=states(
                "http.test/unlocked",
                "s3.test/states/app.tfstate",
                "s3.test/states/env:/dev/app.tfstate",
            ),
        ),
        "workdir": Case(
            f"--workdirs . {RANDOM}",
            files={"main.tf": ROOT_MODULE},
            objects=states("http.test/app"),
        ),
        "sealed": Case(
            f"s3://states/sealed.tfstate?{S3}&use_lockfile=true {RANDOM}",
            env=AWS | {"AWS_SSE_CUSTOMER_KEY": customer_key},
            objects=states("s3.test/states/sealed.tfstate"),
        ),
        "http-lock": Case(
            f"{http} -backend-config=lock_address={http} -backend-config=unlock_address={http} "
            + RANDOM,
            env={"TF_HTTP_USERNAME": "me", "TF_HTTP_PASSWORD": "made-up"},
            objects=states("http.test/app"),
            leaves_locks=True,
        ),
        "s3-locks": Case(
            f"s3://states/app.tfstate?{S3}&use_lockfile=true&{dynamodb} {RANDOM}",
            env=AWS,
            objects=states("s3.test/states/app.tfstate"),
            leaves_locks=True,
        ),
        "pulumi-lock": Case(
            f"s3://states/?{S3} --enable aws",
            env=AWS,
            objects={"s3.test/states/.pulumi/stacks/app/dev.json": stack},
            leaves_locks=True,
        ),
    }


def without_host(text: str) -> str:
    host = re.escape(os.uname().nodename)
    return re.sub(rf'(someone@|"host":"|"hostname":"){host}', r"\1{host}", text)


def record_case(program: Path, case: Case, folder: Path) -> None:
    scene = Scene(program, objects=case.objects)
    for name, text in case.files.items():
        write(scene.work / name, text)
        write(folder / "before" / name, text)
    scene.server.refuses_to_unlock = case.leaves_locks
    apply = f"apply {case.arguments} --auto-approve"

    scene.run(apply, case.env, exits=1 if case.leaves_locks else 0)

    shutil.copytree(scene.work, folder / "after")
    shutil.copytree(scene.data, folder / "data")
    for path in [*folder.glob("data/runs/*/journal.jsonl"), *folder.glob("data/locks/*")]:
        path.write_text(without_host(scene.without_root(path.read_text())))
    after = {name: without_host(text) for name, text in sorted(scene.server.objects.items())}
    server = {"server_before": case.objects, "server_after": after}
    write_json(folder / "case.json", {"apply": apply, "env": case.env} | server)


def record(program: Path, inputs: Path, folder: Path) -> None:
    for name, case in cases(inputs).items():
        record_case(program, case, folder / name)
