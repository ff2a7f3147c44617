"""The bridged packages that have a table."""

from typing import NamedTuple


class Package(NamedTuple):
    name: str
    provider: str
    # Pulumi major -> the major of the Terraform provider in its last release.
    wraps: dict[int, int]


PACKAGES = (
    Package("aws", "aws", {0: 2, 1: 2, 2: 2, 3: 3, 4: 3, 5: 4, 6: 5, 7: 6}),
    Package("azure", "azurerm", {0: 1, 1: 1, 2: 2, 3: 2, 4: 2, 5: 3, 6: 4}),
    Package("cloudflare", "cloudflare", {0: 1, 1: 2, 2: 2, 3: 2, 4: 3, 5: 4, 6: 5}),
    Package("gcp", "google", {0: 2, 1: 2, 2: 3, 3: 3, 4: 3, 5: 3, 6: 4, 7: 5, 8: 6, 9: 7}),
    Package("random", "random", {0: 2, 1: 2, 2: 2, 3: 3, 4: 3}),
    Package("tls", "tls", {0: 2, 1: 2, 2: 2, 3: 3, 4: 3, 5: 4}),
)
