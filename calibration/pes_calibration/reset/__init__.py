"""The scene-reset guide: where each object belongs, and whether it is there."""
