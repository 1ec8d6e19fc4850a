"""Step 4 of the method: train a policy by behaviour cloning."""
