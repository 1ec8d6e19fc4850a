"""The study of `pes adapt` and `pes check`."""
