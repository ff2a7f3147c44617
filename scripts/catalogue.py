#!/usr/bin/env python3
"""Generates upgraders/*/catalogue.json from real provider binaries.

    scripts/catalogue.py CACHE_DIR [PROVIDER...]

Needs micromamba, unshare and `pip install grpcio`. The releases come from testdata/census.json and
the Pulumi names from testdata/pulumi-tokens.json. CACHE_DIR receives the binaries (about 12 GB) and
what each answered. docs/catalogues.md describes the output.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Json = Any

ROOT = Path(__file__).resolve().parent.parent
NAMESPACES = {
    "random": "hashicorp",
    "cloudflare": "cloudflare",
    "google": "hashicorp",
    "aws": "hashicorp",
}
# Every type of these providers is Plugin Framework, which reads no flat attributes.
ALL_SCHEMAS = {"random"}
OFFLINE = {"CHECKPOINT_DISABLE": "1", "AWS_EC2_METADATA_DISABLED": "true", "TF_LOG_SDK": "off"}
HANDSHAKE = {
    "TF_PLUGIN_MAGIC_COOKIE": "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    "PLUGIN_PROTOCOL_VERSIONS": "5",
}


def install(prefix: Path, package: str) -> Path:
    if not prefix.exists():
        create = ["micromamba", "create", "-q", "-y", "-c", "conda-forge", "--no-deps"]
        subprocess.run([*create, "-p", prefix, package], check=True)
    return prefix


def read_schemas(tofu: Path, binary: Path, provider: str) -> Json:
    """The binary's resource schemas, as `tofu providers schema` prints them."""
    source = f"{NAMESPACES[provider]}/{provider}"
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        (work / "bin").mkdir()
        (work / "bin" / binary.name).symlink_to(binary)
        override = f'dev_overrides {{ "{source}" = "{work}/bin" }}'
        (work / "rc").write_text(f"provider_installation {{\n{override}\n}}\n")
        required = {"required_providers": {provider: {"source": source}}}
        (work / "main.tf.json").write_text(json.dumps({"terraform": required}))
        printed = subprocess.run(
            ["unshare", "-rn", tofu, "providers", "schema", "-json"],
            cwd=work,
            env={"HOME": folder, "TF_CLI_CONFIG_FILE": f"{work}/rc", "PATH": os.defpath, **OFFLINE},
            check=True,
            stdout=subprocess.PIPE,
        ).stdout
    (schemas,) = json.loads(printed)["provider_schemas"].values()
    return schemas["resource_schemas"]


def framework_types(binary: Path, names: list[str]) -> list[str]:
    """The types that refuse a version from the future. The SDK accepts one."""
    import grpc

    with tempfile.TemporaryDirectory() as home, subprocess.Popen(
        ["unshare", "-rn", binary],
        env={"HOME": home, "TMPDIR": home, "PATH": os.defpath, **OFFLINE, **HANDSHAKE},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as process:
        try:
            assert process.stdout
            socket = process.stdout.readline().split("|")[3]
            options = [("grpc.default_authority", "localhost")]
            with grpc.insecure_channel(f"unix:{socket}", options) as channel:
                call = channel.unary_unary("/tfplugin5.Provider/UpgradeResourceState")
                # Protobuf for: type_name = name, version = 127, raw_state.json = "{}".
                rest = b"\x10\x7f\x1a\x04\x0a\x02{}"
                replies = {n: call(bytes([0x0A, len(n)]) + n.encode() + rest) for n in names}
        finally:
            process.kill()
    return [n for n, reply in replies.items() if b"Unable to Upgrade Resource State" in reply]


def ask(cache: Path, provider: str, release: str, detailed: set[str]) -> Json:
    """What one release says of its types; `detailed` ones keep their schema."""
    saved = cache / f"{provider}-{release}.json"
    if not saved.exists():
        tofu = install(cache / "tofu", "opentofu=1.11.5") / "bin/tofu"
        prefix = install(cache / f"{provider}-{release}", f"terraform-provider-{provider}={release}")
        found = prefix.rglob(f"terraform-provider-{provider}*")
        binary = next(p for p in found if p.is_file() and os.access(p, os.X_OK)).resolve()
        schemas = read_schemas(tofu, binary, provider)
        kept = [n for n in schemas if n in detailed or provider in ALL_SCHEMAS]
        answer = {
            "versions": {n: schema["version"] for n, schema in schemas.items()},
            "blocks": {n: schemas[n]["block"] for n in kept},
            "framework": framework_types(binary, kept),
        }
        saved.write_text(json.dumps(answer))
    return json.loads(saved.read_text())


def cty_type(cty: Json) -> Json:
    if isinstance(cty, str):
        return cty
    if cty[0] == "object":
        return {"object": {name: cty_type(member) for name, member in cty[1].items()}}
    return "dynamic" if cty[0] == "tuple" else {cty[0]: cty_type(cty[1])}


def block_type(block: Json, prefix: str, marks: dict[str, set[str]]) -> Json:
    """A block's type. Adds the paths of sensitive and one-item attributes to `marks`."""
    members = {}
    for name, attribute in block.get("attributes", {}).items():
        members[name] = cty_type(attribute["type"])
        if attribute.get("sensitive"):
            marks["sensitive"].add(prefix + name)
    for name, nested in block.get("block_types", {}).items():
        inner = block_type(nested["block"], f"{prefix}{name}.", marks)
        mode = nested["nesting_mode"]
        members[name] = inner if mode in ("single", "group") else {mode: inner}
        if nested.get("max_items") == 1:
            marks["single"].add(prefix + name)
        else:
            marks["single"].discard(prefix + name)
    return {"object": members}


def merge(old: Json, new: Json, prefix: str, partial: set[str]) -> Json:
    """The union of two types.

    Flat states come from old releases, so the older wins a conflict. Between a list and a set,
    which look alike there, the newer wins.
    """
    if isinstance(old, str) or isinstance(new, str):
        return old
    ((kind, first),), ((other, second),) = old.items(), new.items()
    if kind != other and {kind, other} != {"list", "set"}:
        return old
    if kind != "object":
        return {other: merge(first, second, prefix, partial)}
    partial.update(prefix + name for name in first.keys() ^ second.keys())
    both = first.keys() & second.keys()
    shared = {n: merge(first[n], second[n], f"{prefix}{n}.", partial) for n in both}
    return {kind: first | second | shared}


def schema(blocks: list[Json]) -> Json:
    """One schema for all the releases, oldest first, that share a schema version."""
    marks: dict[str, set[str]] = {"sensitive": set(), "single": set(), "partial": set()}
    merged = block_type(blocks[0], "", marks)
    for block in blocks[1:]:
        merged = merge(merged, block_type(block, "", marks), "", marks["partial"])
    return {"type": merged} | {name: sorted(paths) for name, paths in marks.items() if paths}


def pulumi_names(entry: Json) -> Json:
    names = {
        "tokens": sorted(entry["seen_in"]),
        "renamed": entry.get("renamed"),
        "single": sorted(entry.get("single_despite_no_limit", {})),
        "plural": sorted(entry.get("list_despite_max_items_1", {})),
    }
    return {key: value for key, value in names.items() if value}


def describe(name: str, answers: list[Json], tokens: Json) -> Json:
    entry: Json = {"versions": [answer["versions"].get(name) for answer in answers]}
    blocks: dict[int, list[Json]] = {}
    for answer in answers:
        if name in answer["blocks"]:
            blocks.setdefault(answer["versions"][name], []).append(answer["blocks"][name])
    if blocks:
        entry["schemas"] = {str(version): schema(each) for version, each in blocks.items()}
    if framework := [at for at, answer in enumerate(answers) if name in answer["framework"]]:
        entry["framework"] = framework
    if name in tokens:
        entry["pulumi"] = pulumi_names(tokens[name])
    return entry


def generate(cache: Path, provider: str) -> str:
    census = json.loads((ROOT / "testdata/census.json").read_text())[provider]
    pulumi = json.loads((ROOT / "testdata/pulumi-tokens.json").read_text())["providers"][provider]
    versioned = {name for release in census.values() for name in release["versions"]}
    answers = [ask(cache, provider, release, versioned) for release in census]
    for (release, counted), answer in zip(census.items(), answers, strict=True):
        above_zero = {name: version for name, version in answer["versions"].items() if version}
        if (len(answer["versions"]), above_zero) != (counted["types"], counted["versions"]):
            sys.exit(f"{provider} {release} disagrees with testdata/census.json")
    compact = json.JSONEncoder(separators=(",", ":"), sort_keys=True).encode
    names = sorted({name for answer in answers for name in answer["versions"]})
    lines = ",\n".join(f'"{n}":{compact(describe(n, answers, pulumi["types"]))}' for n in names)
    return f'{{"releases":{compact(list(census))},"types":{{\n{lines}\n}}}}\n'


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    cache = Path(sys.argv[1]).resolve()
    cache.mkdir(parents=True, exist_ok=True)
    for provider in sys.argv[2:] or NAMESPACES:
        (ROOT / "upgraders" / provider / "catalogue.json").write_text(generate(cache, provider))


if __name__ == "__main__":
    main()
