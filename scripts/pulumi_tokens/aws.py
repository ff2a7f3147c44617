"""Pairs pulumi-aws's tokens with Terraform's types, and confirms each pair by its attributes."""

import json
from collections import defaultdict
from pathlib import Path

from .catalogue import Json, major_of
from .names import plurals
from .sdk import PackedSdk
from .tokens import Tokens

NAMING = json.loads(Path(__file__).with_name("aws_naming.json").read_bytes())
LEAST_OVERLAP = 0.5
# Nearly every type has these, so they confirm nothing.
COMMON = {"id", "region", "tags", "tagsall", "timeouts"}


def squash(name: str) -> str:
    return name.replace("_", "").lower()


def read_attributes(path: Path) -> dict[str, set[str]]:
    """Each type's top-level attributes, from the output of `terraform providers schema -json`."""
    (provider,) = json.loads(path.read_bytes())["provider_schemas"].values()
    return {
        name: {*schema["block"].get("attributes", {}), *schema["block"].get("block_types", {})}
        for name, schema in provider["resource_schemas"].items()
    }


def overlap(attributes: set[str], properties: set[str]) -> float:
    """The Jaccard index of the two sets of names, where a plural is the same name."""
    pulumi = set(map(squash, properties)) - COMMON
    terraform = {
        next((form for form in (name, *plurals(name)) if form in pulumi), name)
        for name in set(map(squash, attributes)) - COMMON
    }
    return len(terraform & pulumi) / len(terraform | pulumi) if terraform | pulumi else 1.0


def named_type(token: str, types_by_squashed_name: dict[str, list[str]]) -> str | None:
    """The one type that the provider's source gives this token."""
    module, name = token.split(":")[1].split("/")[0], token.split(":")[2]
    if exception := NAMING["exceptions"].get(f"{module}/{name}"):
        return str(exception)
    prefixes = [module, *NAMING["prefixes"].get(module, [])]
    names = {squash(f"aws{prefix}{name}") for prefix in prefixes}
    found = [it for squashed in names for it in types_by_squashed_name.get(squashed, [])]
    return found[0] if len(found) == 1 else None


def pair(
    sdks: list[PackedSdk], schemas: dict[int, Path], wraps: dict[int, int], catalogue: Json
) -> Tokens:
    """`schemas` has a file for each major of the Terraform provider."""
    types_by_squashed_name = defaultdict(list)
    for resource_type in catalogue["types"]:
        types_by_squashed_name[squash(resource_type)].append(resource_type)

    tokens = Tokens()
    for sdk in sdks:
        major = major_of(sdk.release)
        attributes = read_attributes(schemas[wraps[major]])
        unnamed, unconfirmed = [], []
        for token in sdk.tokens:
            name = named_type(token, types_by_squashed_name)
            if name is None or name not in attributes:
                unnamed.append(token)
            elif overlap(attributes[name], set(sdk.outputs(token))) < LEAST_OVERLAP:
                unconfirmed.append(token)
            else:
                tokens.add(major, token, name)
        print(
            f"aws {sdk.release}: {len(sdk.tokens)} tokens, {len(unnamed)} with no type in the "
            f"schema, {len(unconfirmed)} unconfirmed",
            *unconfirmed,
        )
    return tokens
