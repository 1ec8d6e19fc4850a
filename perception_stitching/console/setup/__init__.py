"""Setting up a rig: its checkups, its crops, and lessons of its workspace and home."""
