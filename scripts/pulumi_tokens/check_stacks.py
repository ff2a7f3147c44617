"""Checks a catalogue's names against the stacks that a provider's own tests recorded.

Usage: python3 -m scripts.pulumi_tokens.check_stacks PROVIDER CLONE
"""

import json
import sys
from collections import Counter
from pathlib import Path

from . import catalogue
from .catalogue import Json
from .clone import Clone
from .names import camel_case, is_collection, members

DELTA = "__pulumi_raw_state_delta"
# The key that marks a secret, an asset or an archive.
SIGNATURE = "4dabf18193072939515e22adb298388d"


class Check:
    """Compares the outputs of one resource with one of its type's schemas."""

    def __init__(self, table: Json, schema: Json) -> None:
        self.table = table
        self.schema = schema
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []

    def expect(self, kind: str, holds: bool, where: str) -> None:
        self.counts[kind] += 1
        if not holds:
            self.faults.append(f"{kind}: {where}")

    def name_of(self, path: str) -> str:
        return str(self.table.get("renamed", {}).get(path, camel_case(path.rpartition(".")[2])))

    def is_single(self, path: str) -> bool:
        by_limit = path in self.schema.get("single", []) and path not in self.table.get(
            "plural", []
        )
        return by_limit or path in self.table.get("single", [])

    def block(self, of: Json, outputs: Json, delta: Json, prefix: str = "") -> None:
        attributes = members(of)
        if not attributes or not isinstance(outputs, dict) or SIGNATURE in outputs:
            return
        by_name = {self.name_of(prefix + attribute): attribute for attribute in attributes}
        node = delta.get("obj", {})
        for name, attribute in node.get("renamed", {}).items():
            self.expect("delta names", self.name_of(prefix + attribute) == name, prefix + name)
        for name, value in outputs.items():
            if name.startswith("__"):
                continue
            self.expect("output names", name in by_name, prefix + name)
            if name in by_name and is_collection(attributes[by_name[name]]):
                child = node.get("ps", {}).get(name, {})
                self.collection(attributes[by_name[name]], value, child, prefix + by_name[name])

    def collection(self, of: Json, value: Json, delta: Json, path: str) -> None:
        if "plu" in delta or "arr" in delta:
            self.expect("delta shapes", ("plu" in delta) == self.is_single(path), path)
        if value is None or isinstance(value, dict) and SIGNATURE in value:
            return
        self.expect("output shapes", isinstance(value, list) != self.is_single(path), path)
        if isinstance(value, list):
            nodes = delta.get("arr", {}).get("el", {})
            for index, item in enumerate(value):
                self.block(of, item, nodes.get(str(index), {}), f"{path}.")
        else:
            self.block(of, value, delta.get("plu", {}).get("i", {}), f"{path}.")


def check(entry: Json, outputs: Json) -> Check:
    """Takes the schema that fits best, since a resource with no `__meta` does not name its own."""
    checks = [Check(entry["pulumi"], schema) for schema in entry["schemas"].values()]
    for it in checks:
        it.block(it.schema["type"], outputs, outputs.get(DELTA, {}))
    return min(checks, key=lambda it: len(it.faults))


def recorded_resources(clone: Clone) -> list[Json]:
    """The custom resources of every stack that any release holds."""
    blobs = {
        blob
        for release in clone.releases
        for path, blob in clone.files(release, "provider/testdata/recorded").items()
        if path.endswith("/stack.json")
    }
    stacks = map(json.loads, clone.texts(sorted(blobs)))
    resources = [it for stack in stacks for it in stack["deployment"].get("resources", [])]
    return [it for it in resources if it["custom"] and not it["type"].startswith("pulumi:")]


def main() -> None:
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    recorded = catalogue.load(sys.argv[1])
    entries = {
        token.lower(): entry
        for entry in recorded["types"].values()
        for token in entry.get("pulumi", {}).get("tokens", [])
    }
    counts: Counter[str] = Counter()
    faults: Counter[str] = Counter()
    for resource in recorded_resources(Clone(Path(sys.argv[2]))):
        token = resource["type"]
        if token.split(":")[0] != recorded["pulumi"]["package"]:
            continue
        counts["resources"] += 1
        entry = entries.get(token.lower())
        if entry is None:
            faults[f"{token}: unknown token"] += 1
        elif "schemas" in entry:
            found = check(entry, resource.get("outputs", {}))
            counts.update(found.counts + Counter(["resources with schemas"]))
            faults.update(f"{token}: {fault}" for fault in found.faults)
    print("checked:", ", ".join(f"{count} {kind}" for kind, count in counts.items()))
    for fault, count in sorted(faults.items()):
        print(f"{count} x {fault}")


if __name__ == "__main__":
    main()
