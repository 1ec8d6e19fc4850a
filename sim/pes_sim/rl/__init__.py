"""Pixel environments for reinforcement learning, each with looks that training never shows."""
