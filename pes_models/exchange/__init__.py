"""Datasets to and from the formats of other tools. docs/data.md describes them."""
