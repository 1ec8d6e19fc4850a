"""Calibration from a printed board: lens intrinsics and hand-eye."""
