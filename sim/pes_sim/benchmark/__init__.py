"""The stitching benchmark: a grid expands to cells, cells need jobs, and Ray runs each job once."""
