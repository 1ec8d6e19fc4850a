"""Finds the pose between two RGB-D views of a scene in which some things have moved."""
