"""The demo: a camera moves, the policy fails, and three repairs bring it back."""
