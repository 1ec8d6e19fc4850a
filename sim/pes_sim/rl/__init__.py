"""Pixel environments for reinforcement learning, with test modes that change their appearance."""
