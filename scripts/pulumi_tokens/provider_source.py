"""Reads a bridged provider's Go source and its bridge-metadata.json, at every release."""

import json
import re
from collections.abc import Iterator

from .catalogue import Json, major_of
from .clone import Clone
from .tokens import Tokens, make_token

GO_FILES = ("provider/resources.go", "provider/resource.go", "resources.go")

CONSTANT = re.compile(r'^\s*(?:const\s+)?(\w+)\s*=\s*"([^"]*)"', re.MULTILINE)
COMMENT = re.compile(r"^\s*//.*$", re.MULTILINE)
# A call such as `gcpResource(gcpCompute, "Disk")`, which some packages pass their name too.
CALL = r'[\w.]*Resource\(\s*(?:\w+,\s*)??(\w+|"\w+"),\s*("\w+"|\w+),?\s*\)'
# An entry of the map of resources: its first line, and those that are indented further.
ENTRY = re.compile(r'^(\t+)"(?P<type>[a-z]+_\w+)":(?P<body>.*(?:\n+\1\t.*)*)', re.MULTILINE)
TOKEN = re.compile(rf"\bTok:\s*{CALL}")
RENAME = re.compile(rf'RenameResourceWithAlias\(\s*"(\w+)",\s*{CALL},\s*{CALL}')
FLAG = re.compile(r"\bEnableZeroDefaultSchemaVersion:\s*true\b")


class ProviderSource:
    def __init__(self, package: str, clone: Clone) -> None:
        self.package = package
        self.clone = clone
        self.tokens = Tokens()
        # By the token of a resource or of a nested type: Terraform name -> Pulumi name.
        self.property_names: dict[str, dict[str, str]] = {}
        self.sets_flag_from: str | None = None
        for release in clone.releases:
            self._read(release)

    def _read(self, release: str) -> None:
        metadata_path = f"provider/cmd/pulumi-resource-{self.package}/bridge-metadata.json"
        files = self.clone.files(release, metadata_path, *GO_FILES)
        go = "".join(self.clone.text(files[path]) for path in GO_FILES if path in files)
        go = COMMENT.sub("", go)
        if metadata_path in files:
            metadata = json.loads(self.clone.text(files[metadata_path]))
            self._read_metadata(major_of(release), metadata)
        for token, resource_type in self._declared_tokens(go):
            self.tokens.add(major_of(release), token, resource_type)

        if FLAG.search(go):
            self.sets_flag_from = self.sets_flag_from or release
        elif self.sets_flag_from:
            raise SystemExit(f"{self.package} {release} no longer sets the flag")

    def _read_metadata(self, major: int, metadata: Json) -> None:
        for name, history in metadata.get("auto-aliasing", {}).get("resources", {}).items():
            # The bridge serves a renamed resource's old token from a copy of the resource.
            resource_type = name.removesuffix("_legacy")
            if history.get("current"):
                self.tokens.add(major, history["current"], resource_type)
            for past in history.get("past", []):
                self.tokens.add(major, past["name"], resource_type, past=True)
        # `renames.resources` is not read: providers still ship it, but no longer update it.
        for token, names in metadata.get("renames", {}).get("renamedProperties", {}).items():
            inverse = {terraform: pulumi for pulumi, terraform in names.items()}
            self.property_names.setdefault(token, {}).update(inverse)

    def _declared_tokens(self, go: str) -> Iterator[tuple[str, str]]:
        constants = dict(CONSTANT.findall(go))

        def token(*arguments: str) -> str:
            module, name = (it.strip('"') if it[0] == '"' else constants[it] for it in arguments)
            return make_token(self.package, module, name)

        for entry in ENTRY.finditer(go):
            if call := TOKEN.search(entry["body"]):
                yield token(*call.groups()), entry["type"]
        for resource_type, *arguments in RENAME.findall(go):
            yield token(*arguments[:2]), resource_type
            yield token(*arguments[2:]), resource_type
