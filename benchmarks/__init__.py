"""The studies behind the docs' figures. They are not tests, and are not installed."""
