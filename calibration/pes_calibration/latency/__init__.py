"""Measures the cameras' latency and the arm's delay."""
