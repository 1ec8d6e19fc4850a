"""The shortcut past steps 3 to 5: fit a new encoder from a few replays."""
