"""Image augmentations, for behaviour cloning and reinforcement learning alike."""
