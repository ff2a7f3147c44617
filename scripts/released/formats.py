"""The formats that are about providers: catalogues, pairs, bridge recordings and JSON calls."""

import base64
import json
import shutil
import subprocess
from pathlib import Path

from inputs import FLAGS
from scene import Json, Scene, write_json

RECORDINGS = [
    "framework-0-delta",
    "framework-missing-plain",
    "sdkv2-1-plain",
    "sdkv2-current-plain",
    "sdkv2-missing-delta",
    "sdkv2-too-new-plain",
]

# The program has no command for the JSON interface, so this is linked to the release's library.
ANSWER = """fn main() {
    let call = std::env::args().nth(1).unwrap();
    let answer = upstate::Registry::built_in().answer(call.as_bytes());
    print!("{}", String::from_utf8(answer).unwrap());
}
"""


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def upgrade(resource_type: str, target: int, outputs: Json, **others: bool) -> Json:
    def field(name: str, layout: str | Json = "scalar", secret: bool = False) -> Json:
        return {"name": name, "layout": layout, "secret": secret}

    fields = {
        "id": field("id"),
        "result": field("result", secret=True),
        "bcrypt_hash": field("bcryptHash", secret=True),
        "length": field("length", {"coerced": {"terraform": "number", "pulumi": "string"}}),
        "number": field("number"),
        "numeric": field("numeric"),
        "keepers": field("keepers", {"map": "scalar"}),
        "rule": field("rules", {"list": {"block": {"rule_name": field("ruleName")}}}),
        "limit": field("limit", {"single": "unknown"}),
    }
    call = {
        "provider": resource_type.split("_")[0],
        "resource_type": resource_type,
        "target": target,
        "framework": False,
        "seed": encoded("0" * 32),
        "fields": fields,
        "outputs": outputs,
    }
    return {"interface": 1, "upgrade": call | others}


def calls() -> list[Json]:
    def start(**call: str | None) -> Json:
        return {"interface": 1, "start": {"provider": "random", "release": "v4.18.0"} | call}

    def stored_at(version: int) -> Json:
        return outputs | {"__meta": json.dumps({"schema_version": str(version)})}

    secret = {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270"}
    outputs = {
        "id": "none",
        "result": secret | {"plaintext": '"made-up"'},
        "length": "7",
        "number": True,
        "keepers": {"team_name": "web"},
        "rules": [{"ruleName": "a"}],
        "limit": 3,
    }
    return [
        start(),
        start(flags=encoded(FLAGS)),
        start(flags=None, enable="random"),
        start(flags=encoded(FLAGS), disable="*"),
        start(flags=encoded("version = 1\nunknown = 1\n")),
        upgrade("random_password", 3, outputs, zero_default=True),
        upgrade("random_password", 3, outputs),
        upgrade("random_string", 2, stored_at(1), framework=True),
        upgrade("random_string", 2, stored_at(2)),
        upgrade("random_string", 2, stored_at(3)),
        upgrade("acme_thing", 2, stored_at(1)),
        {"interface": 1},
    ]


def record_calls(checkout: Path, program: Path, path: Path) -> None:
    scene, built = Scene(program), program.parent
    answerer = str(scene.work / "answer")
    library = ["--extern", f"upstate={built}/libupstate.rlib", "-L", f"dependency={built}/deps"]
    command = ["rustc", "--edition=2024", "-", "-o", answerer, *library]
    subprocess.run(command, input=ANSWER, text=True, cwd=checkout, check=True)

    def answer(call: Json) -> object:
        return json.loads(subprocess.check_output([answerer, json.dumps(call)]))

    write_json(path, [{"call": call, "answer": answer(call)} for call in calls()])


def record(checkout: Path, program: Path, providers: str, folder: Path) -> None:
    scene = Scene(program)
    trial = f"random --plugin-dir {providers} --cases 2 --seed 1"
    scene.run(f"provider record {trial} --out recorded", exits=0)
    shutil.copytree(scene.work / "recorded", folder / "providers")

    (folder / "bridge").mkdir()
    for name in RECORDINGS:
        shutil.copy(checkout / f"testdata/bridge/{name}.json", folder / "bridge")

    record_calls(checkout, program, folder / "interface.json")
