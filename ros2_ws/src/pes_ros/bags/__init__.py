"""Imports (`reader`) and exports (`writer`) rosbag2 recordings, with no ROS installed."""
