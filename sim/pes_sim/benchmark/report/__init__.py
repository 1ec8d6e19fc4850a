"""The stitching benchmark's report, made from its results.json alone."""
