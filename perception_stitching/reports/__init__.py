"""Figures and pictures of datasets and encoders, for `pes info` and `pes analyze`."""
