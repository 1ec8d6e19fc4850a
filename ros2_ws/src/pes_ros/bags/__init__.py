"""rosbag2 recordings to datasets and back, with no ROS installed. docs/bags.md is the manual.

`rosbags` codes the messages and writes bags. The files are walked here, because its readers refuse
an MCAP file that was never closed, miss what is in SQLite's log, and unpack without a limit.
"""
