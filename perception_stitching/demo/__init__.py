"""The demo: a camera moves, the policy fails, and stitching brings it back."""
