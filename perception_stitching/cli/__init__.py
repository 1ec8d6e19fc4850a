"""The `pes` command: it parses, calls an operation and prints."""
