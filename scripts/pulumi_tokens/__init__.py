"""Generates the Pulumi data of the shipped catalogues. See docs/pulumi-tokens.md."""
