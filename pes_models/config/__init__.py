"""Typed settings, presets, and the manifest of a stored policy. Nothing here needs torch."""
