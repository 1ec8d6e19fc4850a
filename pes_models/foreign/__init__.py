"""Runs other people's policies: a Python object, or a server that speaks openpi's protocol."""
