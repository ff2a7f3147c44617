"""Reads the names and shapes of outputs from a provider's Node.js SDK, as text."""

import json
import re
import tarfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from .clone import Clone

TOKEN = re.compile(r"__pulumiType = '(\w+:\w+/\w+:\w+)'")
OUTPUT = re.compile(
    r"^ +(?:declare )?(?:public )?(?:/\*out\*/ )?readonly (\w+)!?: pulumi\.Output<(.*?)>;$",
    re.MULTILINE | re.DOTALL,
)
DOC_COMMENT = re.compile(r"^ */\*\*.*?\*/$", re.MULTILINE | re.DOTALL)
NAMESPACE = re.compile(r"export (?:declare )?namespace (\w+) \{")
INTERFACE = re.compile(r"( *)(?:export )?(?:declare )?interface (\w+) \{")
MEMBER = re.compile(r" +(\w+)\??: (.*)")
NESTED = re.compile(r"\boutputs\.([\w.]+)")


class Property(NamedTuple):
    is_array: bool
    # The interface of its objects, such as `storage.BucketCor`.
    nested: str | None

    @classmethod
    def parse(cls, declared: str) -> Self:
        nested = NESTED.search(declared)
        is_array = declared.removesuffix(";").removesuffix(" | undefined").endswith("[]")
        return cls(is_array, nested[1] if nested else None)


Properties = dict[str, Property]


class Sdk:
    def __init__(self, package: str, release: str, source: Callable[[str], str]) -> None:
        """`source` gives a module's declarations by its lower-case path with no suffix, or ""."""
        self.package = package
        self.release = release
        self._source = source

    @classmethod
    def in_clone(cls, package: str, clone: Clone, release: str) -> Self:
        files = {path.lower(): blob for path, blob in clone.files(release, "sdk/nodejs").items()}

        def source(module: str) -> str:
            blob = files.get(f"sdk/nodejs/{module}.ts")
            return clone.text(blob) if blob else ""

        return cls(package, release, source)

    def outputs(self, token: str) -> Properties:
        module = token.split(":")[1].removeprefix("index/").lower()
        # A resource named Index is in `index_`, since `index` lists the folder.
        found = OUTPUT.findall(self._source(f"{module}_") or self._source(module))
        return {name: Property.parse(declared) for name, declared in found}

    @cached_property
    def interfaces(self) -> dict[str, Properties]:
        interfaces: dict[str, Properties] = {}
        namespace, members = "", None
        for line in DOC_COMMENT.sub("", self._source("types/output")).splitlines():
            if found := NAMESPACE.match(line):
                namespace = found[1]
            elif found := INTERFACE.match(line):
                name = f"{namespace}.{found[2]}" if found[1] else found[2]
                members = interfaces.setdefault(name, {})
            elif members is not None and (found := MEMBER.match(line)):
                members[found[1]] = Property.parse(found[2])
        return interfaces

    def token_of_interface(self, interface: str) -> str:
        module, _, name = interface.rpartition(".")
        return f"{self.package}:{module or 'index'}/{name}:{name}"


class PackedSdk(Sdk):
    """An SDK as `npm pack` writes it."""

    def __init__(self, path: Path) -> None:
        files = {}
        with tarfile.open(path) as archive:
            for member in archive:
                wanted = member.name.endswith((".d.ts", ".js", "/package.json"))
                if wanted and (file := archive.extractfile(member)):
                    files[member.name.removeprefix("package/").lower()] = file.read().decode()
        manifest = json.loads(files["package.json"])
        package = manifest["name"].removeprefix("@pulumi/")
        release = manifest["version"].removeprefix("v")
        super().__init__(package, release, lambda module: files.get(f"{module}.d.ts", ""))
        self.tokens = sorted({token for text in files.values() for token in TOKEN.findall(text)})
