"""Rewrites the `pulumi` data of every shipped catalogue."""

import argparse
from pathlib import Path

from . import aws, catalogue, cloudflare, names
from .catalogue import Json, major_of
from .clone import Clone
from .packages import PACKAGES, Package
from .provider_source import ProviderSource
from .sdk import PackedSdk, Sdk
from .tokens import Tokens

NAME_KEYS = ("renamed", "single", "plural")


def keyed_path(argument: str) -> tuple[str, Path]:
    key, path = argument.split("=", 1)
    return key, Path(path)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m scripts.pulumi_tokens", description=__doc__)
    for option, kind, shape, meaning in (
        ("--clones", keyed_path, "PACKAGE=DIR", "the repository of each package but aws"),
        ("--sdks", Path, "FILE", "packed Node.js SDKs; each replaces its major's in the clone"),
        ("--aws-schemas", keyed_path, "MAJOR=FILE", "the schemas of each major of Terraform's aws"),
    ):
        parser.add_argument(
            option, nargs="+", required=True, type=kind, metavar=shape, help=meaning
        )
    return parser.parse_args()


def set_tokens(package: Package, recorded: Json, tokens: Tokens) -> None:
    by_type = tokens.by_type()
    for resource_type, entry in recorded["types"].items():
        old = entry.pop("pulumi", {})
        if resource_type in by_type:
            kept = {key: old[key] for key in NAME_KEYS if key in old}
            entry["pulumi"] = by_type[resource_type] | kept
    listed = [entry["pulumi"] for entry in recorded["types"].values() if "pulumi" in entry]
    count = len({token.lower() for entry in listed for token in entry["tokens"]})
    print(
        f"{package.name}: {count} tokens for {len(listed)} of {len(recorded['types'])} types; "
        f"{len(by_type) - len(listed)} types are not in the catalogue"
    )


def sdks_of(source: ProviderSource, packed: list[PackedSdk]) -> list[Sdk]:
    """The SDK of each major's last release, newest first."""
    given = {major_of(sdk.release): sdk for sdk in packed}
    last = {major_of(release): release for release in source.clone.releases}
    return [
        given.get(major) or Sdk.in_clone(source.package, source.clone, release)
        for major, release in sorted(last.items(), reverse=True)
    ]


def set_names(recorded: Json, source: ProviderSource, sdks: list[Sdk]) -> None:
    for resource_type, entry in recorded["types"].items():
        if "schemas" in entry and "pulumi" in entry:
            held = names.find(resource_type, recorded, source, sdks)
            names.add_departures(entry["pulumi"], entry["schemas"], held)


def main() -> None:
    arguments = parse_arguments()
    clones = dict(arguments.clones)
    all_packed = [PackedSdk(path) for path in arguments.sdks]
    for package in PACKAGES:
        packed = [sdk for sdk in all_packed if sdk.package == package.name]
        recorded = catalogue.load(package.provider)
        wraps = {str(major): wrapped for major, wrapped in package.wraps.items()}
        recorded["pulumi"] = {"package": package.name, "wraps": wraps}
        if package.name == "aws":
            schemas = {int(major): path for major, path in arguments.aws_schemas}
            set_tokens(package, recorded, aws.pair(packed, schemas, package.wraps, recorded))
        else:
            source = ProviderSource(package.name, Clone(clones[package.name]))
            if source.sets_flag_from:
                recorded["pulumi"]["sets_flag_from"] = source.sets_flag_from
            if package.name == "cloudflare":
                cloudflare.add_newer_tokens(source.tokens, packed, recorded)
            set_tokens(package, recorded, source.tokens)
            set_names(recorded, source, sdks_of(source, packed))
        catalogue.save(package.provider, recorded)


if __name__ == "__main__":
    main()
