"""The running scenario: the link to its graph, what the page may ask of it, and its launcher."""
