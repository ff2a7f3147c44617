"""What the recorded commands run on. It is copied, so that the other test data is free to change."""

import json
import shutil
from pathlib import Path

from scene import Json, Scene, write, write_json

WORKDIRS = [
    "access-only-change-s3",
    "backend-added",
    "state-store-provider-upgraded",
    "type-changed",
    "var-file-and-backend-config-s3",
]
CASES = ["legacy-addresses-mixed", "newer-than-target", "stale-writer-version"]

# Its dates lie ahead, so that no report on it depends on the day.
FLAGS = """version = 1

[zero_default_schema_version]
stages = [["cloudflare", "gcp"], ["aws"], ["*"]]
stage = 1
since = "2999-01-01"
soak_days = 14

[zero_default_schema_version.overrides]
cloudflare = "off"
random = "on"
"""

# Every key of the format. The last three targets fail for want of a variable, and ask no server.
FLEET = """version = 1
providers.random = "3.9.0"

[[target]]
location = "fleet/tf013-random"
providers.random = "3.1.0"

[[target]]
backend = "local"
settings.path = "fleet/tf15-aws/terraform.tfstate"

[[target]]
location = "http://http.test/app"
settings.username = "me"
from_env.password = "STATES_PASSWORD"
workdir = "fleet/tf012-pinned"
lock = false

[[target]]
location = "s3://states/teams/"
settings = { region = "eu-west-1", use_path_style = true, endpoints.s3 = "http://s3.test" }
from_env = { access_key = "STATES_KEY", secret_key = "STATES_PASSWORD" }
providers.random = "latest"

[[target]]
backend = "azurerm"
settings = { storage_account_name = "states", container_name = "tfstate", key = "app.tfstate" }
from_env.access_key = "NOT_SET"

[[target]]
backend = "gcs"
settings = { bucket = "states", prefix = "app" }
from_env.access_token = "NOT_SET"

[[target]]
backend = "pg"
from_env.conn_str = "NOT_SET"
"""


def terraform_state(lineage: str) -> str:
    """A state that is pending for random 3.9.0."""
    attributes = {"id": "none", "length": 7, "number": True, "result": "made-up"}
    resource = {
        "mode": "managed",
        "type": "random_string",
        "name": "a",
        "provider": 'provider["registry.terraform.io/hashicorp/random"]',
        "instances": [{"schema_version": 1, "attributes": attributes}],
    }
    state = {"version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": lineage}
    return json.dumps(state | {"outputs": {}, "resources": [resource]}) + "\n"


def pulumi_deployment() -> Json:
    """A deployment that is pending with the flag on for aws."""
    provider = "urn:pulumi:dev::app::pulumi:providers:aws::default"
    arn = "arn:aws:cloudtrail:us-east-1:123456789012:trail/audit"
    resources = [
        {
            "urn": provider,
            "custom": True,
            "id": "p",
            "type": "pulumi:providers:aws",
            "inputs": {"version": "5.35.0"},
        },
        {
            "urn": "urn:pulumi:dev::app::aws:cloudtrail/trail:Trail::a",
            "custom": True,
            "id": "audit",
            "type": "aws:cloudtrail/trail:Trail",
            "outputs": {"arn": arn, "id": "audit", "name": "audit"},
            "provider": f"{provider}::p",
        },
    ]
    manifest = {"time": "2024-01-01T00:00:00Z", "magic": "", "version": ""}
    return {"manifest": manifest, "resources": resources}


def flag_file_as_written(program: Path) -> str:
    scene = Scene(program)
    for edit in ["advance --force", "enable azure --releases >=6.0.0", "enable tls", "disable gcp"]:
        scene.run(f"rollout {edit}", exits=0)
    return (scene.work / "feature-flags.toml").read_text()


def gather(checkout: Path, program: Path, folder: Path) -> None:
    testdata, no_case = checkout / "testdata", shutil.ignore_patterns("case.json")
    shutil.copytree(testdata / "fleet", folder / "fleet")
    for name in WORKDIRS:
        source = testdata / "workdirs/cases" / name
        shutil.copytree(source, folder / "workdirs" / name, ignore=no_case)
    for name in CASES:
        shutil.copytree(testdata / "cases" / name, folder / "cases" / name, ignore=no_case)
    write(folder / "encrypted/terraform.tfstate", (testdata / "encrypted.tfstate").read_text())
    shutil.copy(testdata / "encrypted/default/encryption.hcl", folder / "encrypted")
    write_json(folder / "export.json", {"version": 3, "deployment": pulumi_deployment()})
    write(folder / "flags.toml", FLAGS)
    write(folder / "written-flags.toml", flag_file_as_written(program))
    write(folder / "fleet.toml", FLEET)
    names = ["http.test/app", "s3.test/states/teams/app.tfstate"]
    write_json(folder / "server.json", {name: terraform_state(name) for name in names})
