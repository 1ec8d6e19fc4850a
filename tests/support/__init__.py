"""Stand-ins for hardware, and builders of test data."""
