"""Starts a scenario: its arguments, its nodes and their DDS network."""
