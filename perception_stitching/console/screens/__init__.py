"""The routes behind each screen. They call operations and services, and decide nothing."""
