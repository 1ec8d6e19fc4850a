"""Change a camera, keep the policy."""
