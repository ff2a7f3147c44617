"""Reads and writes a shipped catalogue, in the layout of `upstate provider record`."""

import json
from pathlib import Path
from typing import Any

Json = Any

UPGRADERS = Path(__file__).resolve().parents[2] / "upgraders"
HEAD_KEYS = ("catalogue_version", "releases", "from_source", "restarts", "pulumi")


def load(provider: str) -> Json:
    return json.loads((UPGRADERS / provider / "catalogue.json").read_bytes())


def save(provider: str, catalogue: Json) -> None:
    head = [f'"{key}":{compact(catalogue[key])}' for key in HEAD_KEYS if key in catalogue]
    lines = [
        f'"{name}":{compact(entry, sort_keys=True)}'
        for name, entry in sorted(catalogue["types"].items())
    ]
    text = "{" + ",".join(head) + ',"types":{\n' + ",\n".join(lines) + "\n}}\n"
    (UPGRADERS / provider / "catalogue.json").write_bytes(text.encode())


def compact(value: Json, sort_keys: bool = False) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, sort_keys=sort_keys)


def major_of(release: str) -> int:
    return int(release.split(".")[0])
