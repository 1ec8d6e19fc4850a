"""The rig file: one YAML file that describes a set-up. docs/rig.md lists its keys."""
