"""Servers that run in another tool's environment, and so import nothing of this package."""
