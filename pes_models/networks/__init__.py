"""A policy's PyTorch modules: trunks, encoders, decoders and the action head."""
