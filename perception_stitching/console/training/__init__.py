"""What the Train screen says of datasets and policies, and the steps that its button starts."""
