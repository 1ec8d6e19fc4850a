"""Judges a policy or an encoder offline, on recorded frames."""
