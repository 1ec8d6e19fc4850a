"""The operations behind the commands and the public API: paths in, a report out."""
