"""Rewrites the 5.x releases of cloudflare's catalogue from the provider's source.

Usage: python3 -m scripts.cloudflare_versions CLONE
"""

import re
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from .pulumi_tokens import catalogue
from .pulumi_tokens.catalogue import Json, major_of
from .pulumi_tokens.clone import Clone

MAJOR = 5
SERVICES = "internal/services"

COMMENT = re.compile(r"^\s*//.*$", re.MULTILINE)
IMPORT = re.compile(rf'^\t(?:(\w+) )?"[^"]*/({SERVICES}/\w+)"$', re.MULTILINE)
# The helper gives its first argument unless the environment variable TF_MIG_TEST is set.
VERSION = re.compile(r"(\d+)|migrations\.GetSchemaVersion\((\d+), \d+\)")
STEPS_LITERAL = re.compile(
    r"^\treturn map\[int64\]resource\.StateUpgrader\{(.*)\}\s*\Z", re.M | re.S
)


class Resource(NamedTuple):
    version: int
    # The lower versions that have an upgrader. None if the source computes them.
    steps: frozenset[int] | None


def search(pattern: str, source: str) -> str:
    """The pattern's group. The source is read by its layout, so a surprise ends the run."""
    found = re.findall(pattern, source, re.MULTILINE | re.DOTALL)
    if len(found) != 1:
        raise SystemExit(f"{len(found)} matches of {pattern}")
    return str(found[0])


def body(signature: str, source: str) -> str:
    return search(rf"^func {signature}\([^\n]*\{{$(.*?)^\}}", source)


def method(receiver: str, name: str) -> str:
    return rf"\(\w+ \*?{receiver}\) {name}"


def read_version(receiver: str, source: str) -> int:
    builder = search(
        r"\A\s*resp\.Schema = (\w+)\(ctx\)\s*\Z", body(method(receiver, "Schema"), source)
    )
    literal = search(r"\A\s*return schema\.Schema\{$(.*)", body(builder, source))
    field = re.search(r"^\t\tVersion: +(.*?),(?: *//.*)?$", literal, re.MULTILINE)
    if field is None:
        return 0
    if value := VERSION.fullmatch(field[1]):
        return int(value[1] or value[2])
    raise SystemExit(f"{receiver} has the version {field[1]}")


def read_steps(receiver: str, source: str, version: int) -> frozenset[int] | None:
    signature = method(receiver, "UpgradeState")
    if version == 0 or not re.search(signature, source):
        return frozenset()
    code = body(signature, source)
    literal = STEPS_LITERAL.search(code)
    if literal is None or re.search(r"\breturn\b", code[: literal.start()]):
        return None
    keys = re.findall(r"^\t\t([^\s:]+):", literal[1], re.MULTILINE)
    if not all(map(str.isdigit, keys)):
        return None
    return frozenset(stored for stored in map(int, keys) if stored < version)


def read_packages(clone: Clone, release: str) -> dict[str, str]:
    """The Go source of each service's folder, without tests and data sources."""
    blobs = {
        PurePosixPath(path): blob
        for path, blob in clone.files(release, SERVICES).items()
        if re.fullmatch(rf"{SERVICES}/\w+/\w+\.go", path) and not path.endswith("_test.go")
    }
    packages: dict[str, str] = defaultdict(str)
    for path, text in zip(blobs, clone.texts(list(blobs.values())), strict=True):
        packages[str(path.parent)] += COMMENT.sub("", text)
    return packages


def read_release(clone: Clone, release: str) -> dict[str, Resource]:
    """The resources that the provider registers."""
    (blob,) = clone.files(release, "internal/provider.go").values()
    provider = COMMENT.sub("", clone.text(blob))
    folders = {alias or path.rpartition("/")[2]: path for alias, path in IMPORT.findall(provider)}
    registered = body(method("CloudflareProvider", "Resources"), provider)
    packages = read_packages(clone, release)
    resources = {}
    for package, constructor in re.findall(r"^\t\t(\w+)\.(\w+),", registered, re.MULTILINE):
        source = packages[folders[package]]
        receiver = search(r"return &(\w+)\{", body(constructor, source))
        metadata = body(method(receiver, "Metadata"), source)
        name = "cloudflare" + search(r'ProviderTypeName \+ "(\w+)"', metadata)
        version = read_version(receiver, source)
        resources[name] = Resource(version, read_steps(receiver, source, version))
    return resources


def around_changes(releases: dict[str, dict[str, Resource]]) -> list[str]:
    """The first release, the last, and those on both sides of each change."""
    names = list(releases)
    kept = {names[0], names[-1]}
    for older, newer in pairwise(names):
        if releases[older] != releases[newer]:
            kept |= {older, newer}
    return [name for name in names if name in kept]


def remove_major(recorded: Json) -> None:
    for key in ("releases", "from_source"):
        recorded[key] = [it for it in recorded[key] if major_of(it) < MAJOR]
    count = len(recorded["releases"])
    for entry in recorded["types"].values():
        del entry["versions"][count:]
        # No older release has these.
        entry.pop("framework", None)
        entry.pop("stepless", None)


def add_release(recorded: Json, release: str, resources: dict[str, Resource]) -> None:
    index = len(recorded["releases"])
    recorded["releases"].append(release)
    recorded["from_source"].append(release)
    for name in resources:
        recorded["types"].setdefault(name, {"versions": [None] * index})
    for name, entry in recorded["types"].items():
        resource = resources.get(name)
        entry["versions"].append(resource.version if resource else None)
        if resource:
            entry.setdefault("framework", []).append(index)


def add_stepless(recorded: Json, releases: dict[str, dict[str, Resource]]) -> None:
    """Only for versions that some type has had, since most of those below 500 never existed."""
    known = {it for entry in recorded["types"].values() for it in entry["versions"]} - {None}
    for index, release in enumerate(recorded["releases"]):
        for name, (version, steps) in releases.get(release, {}).items():
            if steps is None:
                continue
            for stored in known.intersection(range(version)) - steps:
                stepless = recorded["types"][name].setdefault("stepless", {})
                stepless.setdefault(str(stored), []).append(index)


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    clone = Clone(Path(sys.argv[1]))
    releases = {it: read_release(clone, it) for it in clone.releases if major_of(it) == MAJOR}
    recorded = catalogue.load("cloudflare")
    remove_major(recorded)
    for release in around_changes(releases):
        add_release(recorded, release, releases[release])
    add_stepless(recorded, releases)
    recorded["restarts"] = [f"{MAJOR}.0.0"]
    catalogue.save("cloudflare", recorded)


if __name__ == "__main__":
    main()
