"""Camera calibration, latency and drift."""
