"""JSON reports, exit codes and error messages. Each file's commands run in order in one folder."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from scene import Json, Scene, Texts, write_json

RUN = re.compile(r"\d{8}T\d{6}\.\d{6}Z-\d+")

Step = tuple[str, Texts | None, Sequence[str]]


def step(command: str, env: Texts | None = None, by_date: Sequence[str] = ()) -> Step:
    """`by_date` names the report's fields that depend on the day of the run."""
    return f"{command} --format json", env, by_date


def steps() -> dict[str, list[Step]]:
    secrets = {"STATES_KEY": "made-up-key", "STATES_PASSWORD": "made-up"}
    switches = {"UPSTATE_ENABLE": "aws,tls", "UPSTATE_DISABLE": "gcp"}
    pulumi = "plan export.json --flags flags.toml"
    upgrade_pulumi = f"{pulumi} --enable aws --upgrade-pulumi --provider aws@6.46.0 --diff"
    check = "backend check workdirs/var-file-and-backend-config-s3"
    return {
        "audit": [step("audit fleet"), step("audit fleet/tf15-aws -detailed-exitcode")],
        "plan": [
            step("plan fleet"),
            step("plan fleet/tf15-aws fleet/tf011-random --diff -detailed-exitcode"),
            step("plan fleet/tf115-current -detailed-exitcode"),
            step("plan fleet/tf15-random --provider random@3.1.0 --terraform-version 1.9.0"),
            step("plan --workdirs fleet/tf012-aws --no-plugins"),
            step("plan cases --provider random@3.1.0"),
            step("plan missing.tfstate"),
        ],
        "apply": [
            step("apply fleet -auto-approve"),
            step("plan fleet -detailed-exitcode"),
            step("rollback -auto-approve"),
            step("rollback"),
            step("apply fleet/tf15-aws -out copies"),
        ],
        "pulumi": [step(pulumi), step(f"{pulumi} --enable aws"), step(upgrade_pulumi)],
        "backend-check": [
            step("backend check workdirs/access-only-change-s3"),
            step("backend check workdirs/backend-added -detailed-exitcode"),
            step("backend check workdirs/state-store-provider-upgraded"),
            step("backend check workdirs/type-changed -detailed-exitcode"),
            step(f"{check} -var-file dev.tfvars -backend-config key=apps/web.tfstate"),
        ],
        "provider": [
            step("provider list"),
            step("provider list random"),
            step("provider verify"),
            step("provider record --out recorded"),
        ],
        "rollout": [
            step("rollout status", by_date=["removable_from"]),
            step("rollout status export.json --flags flags.toml"),
            step("rollout enable aws --releases >=7.0.0 --flags flags.toml"),
            step("rollout disable random --flags flags.toml"),
            step("rollout advance --flags flags.toml"),
            step(
                "rollout advance --force --flags flags.toml",
                by_date=["since", "next_stage_from", "removable_from"],
            ),
        ],
        "flag-file": [
            step("rollout status --flags written-flags.toml", by_date=["removable_from"]),
        ],
        "fleet-file": [step("plan --fleet fleet.toml", secrets)],
        "variables": [
            step("rollout status", {"UPSTATE_FLAGS": "flags.toml"} | switches),
            step("rollout status", {"UPSTATE_LOG": "loud"}),
            step("rollback"),
            step("rollback", {"UPSTATE_DATA_DIR": "", "XDG_STATE_HOME": "{root}/state"}),
            step("rollback", {"UPSTATE_DATA_DIR": "", "HOME": "{root}/home"}),
            step("audit encrypted"),
            step(upgrade_pulumi, {"PULUMI_CONFIG_PASSPHRASE_FILE": "missing"}),
            step(
                upgrade_pulumi,
                {"PULUMI_CONFIG_PASSPHRASE_FILE": "missing", "PULUMI_CONFIG_PASSPHRASE": "made-up"},
            ),
            step(f"{check} -backend-config key=apps/web.tfstate", {"TF_VAR_project": "demo"}),
            step("backend check workdirs/type-changed", {"TF_DATA_DIR": "elsewhere"}),
        ],
    }


def outcome(scene: Scene, command: str, env: Texts | None, by_date: Sequence[str]) -> Json:
    def steady(text: str) -> str:
        return RUN.sub("{run}", scene.without_root(text))

    ran = scene.run(command, env)
    report = json.loads(steady(ran.stdout) or "null")
    for field in by_date:
        report[field] = "{date}"
    return {
        "command": command,
        "env": env or {},
        "exit": ran.returncode,
        "stderr": steady(ran.stderr),
        "report": report,
    }


def record(program: Path, inputs: Path, folder: Path) -> None:
    objects = json.loads((inputs / "server.json").read_text())
    for name, listed in steps().items():
        scene = Scene(program, inputs, objects)
        write_json(folder / f"{name}.json", [outcome(scene, *each) for each in listed])
