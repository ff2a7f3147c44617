"""Finds how Pulumi names and shapes each attribute of a type that has schemas."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .catalogue import Json, major_of
from .provider_source import ProviderSource
from .sdk import Properties, Sdk

# pulumi-gcp renames this one in code, wherever it occurs.
RENAMED_EVERYWHERE = {"terraform_labels": "pulumiLabels"}
PLURAL_ENDINGS = (("", "s"), ("", "es"), ("y", "ies"), ("ex", "ices"), ("is", "es"), ("um", "a"))


class Held(NamedTuple):
    name: str
    is_array: bool


def camel_case(name: str) -> str:
    return re.sub(r"(?<=[^_])_+([^_])", lambda found: found[1].upper(), name)


def plurals(name: str) -> list[str]:
    """Every form that the bridge may have given the name. The SDK tells which."""
    return [name.removesuffix(old) + new for old, new in PLURAL_ENDINGS if name.endswith(old)]


def is_collection(of: Json) -> bool:
    return isinstance(of, dict) and ("list" in of or "set" in of)


def members(of: Json) -> dict[str, Json]:
    """The attributes of an object, or of the objects in a collection."""
    while isinstance(of, dict):
        ((kind, of),) = of.items()
        if kind == "object":
            return dict(of)
    return {}


def paths(of: Json, prefix: str = "") -> Iterator[tuple[str, Json]]:
    for name, member in members(of).items():
        yield prefix + name, member
        yield from paths(member, f"{prefix}{name}.")


class Matcher:
    """Pairs the attributes of one Terraform release with the properties of one SDK."""

    def __init__(self, source: ProviderSource, sdk: Sdk, absent: set[str]) -> None:
        self.source = source
        self.sdk = sdk
        self.absent = absent

    def match(
        self, of: Json, token: str, properties: Properties, prefix: str = ""
    ) -> Iterator[tuple[str, Held]]:
        attributes = {k: v for k, v in members(of).items() if prefix + k not in self.absent}
        declared = self.source.property_names.get(token, {}) | RENAMED_EVERYWHERE
        plain_names = set(map(camel_case, attributes))
        for attribute, member in attributes.items():
            candidates = [declared.get(attribute, ""), camel_case(attribute)]
            if is_collection(member):
                candidates += [it for it in plurals(camel_case(attribute)) if it not in plain_names]
            name = next((it for it in candidates if it in properties), None)
            if name is None:
                continue
            is_array, nested = properties[name]
            yield prefix + attribute, Held(name, is_array)
            if nested:
                inner = self.sdk.token_of_interface(nested), self.sdk.interfaces.get(nested, {})
                yield from self.match(member, *inner, f"{prefix}{attribute}.")


def find(
    resource_type: str,
    catalogue: Json,
    source: ProviderSource,
    sdks: list[Sdk],
) -> dict[str, Held]:
    """Each attribute as the newest SDK that has it holds it. `sdks` is newest first."""
    entry = catalogue["types"][resource_type]
    held: dict[str, Held] = {}
    for sdk in sdks:
        major = major_of(sdk.release)
        wrapped = catalogue["pulumi"]["wraps"][str(major)]
        for token in source.tokens.of_type(major, resource_type):
            properties = sdk.outputs(token)
            for index, release in reversed(list(enumerate(catalogue["releases"]))):
                schema = entry["schemas"].get(str(entry["versions"][index]))
                if schema is None or major_of(release) != wrapped:
                    continue
                absent = {path for path, at in schema.get("absent", {}).items() if index in at}
                for path, how in Matcher(source, sdk, absent).match(
                    schema["type"], token, properties
                ):
                    held.setdefault(path, how)
    return held


def add_departures(table: Json, schemas: Json, held: dict[str, Held]) -> None:
    """Extends `renamed`, `single` and `plural`. A path that one of them has stays as it is."""
    renamed = table.get("renamed", {})
    single, plural = set(table.get("single", [])), set(table.get("plural", []))
    settled = {*renamed, *single, *plural}
    for schema in schemas.values():
        for path, of in paths(schema["type"]):
            if path not in held or path in settled:
                continue
            name, is_array = held[path]
            if name != camel_case(path.rpartition(".")[2]):
                renamed[path] = name
            is_limited = path in schema.get("single", [])
            if is_collection(of) and is_limited and is_array:
                plural.add(path)
            if is_collection(of) and not is_limited and not is_array:
                single.add(path)
    found = {"renamed": renamed, "single": sorted(single), "plural": sorted(plural)}
    table.update({key: value for key, value in found.items() if value})
