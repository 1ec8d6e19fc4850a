"""Simulated cameras, and how the scene looks to them."""
