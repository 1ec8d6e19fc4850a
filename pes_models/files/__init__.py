"""Atomic outputs, and bounded reading of JSON, YAML, HDF5, images and video."""
