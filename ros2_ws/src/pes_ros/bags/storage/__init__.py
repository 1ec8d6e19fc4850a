"""Finds and opens rosbag2 recordings, in MCAP or SQLite storage."""
