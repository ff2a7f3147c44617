"""Adds the tokens of a pulumi-cloudflare release that is newer than the clone."""

from .catalogue import Json, major_of
from .sdk import PackedSdk
from .tokens import Tokens, make_token


def add_newer_tokens(tokens: Tokens, sdks: list[PackedSdk], catalogue: Json) -> None:
    """The provider has the bridge compute each new token, all in the module `index`."""
    for sdk in sdks:
        major = major_of(sdk.release)
        for resource_type in catalogue["types"]:
            name = "".join(word.capitalize() for word in resource_type.split("_")[1:])
            token = make_token("cloudflare", "index", name)
            if token in sdk.tokens and not tokens.has(major, token):
                tokens.add(major, token, resource_type)
