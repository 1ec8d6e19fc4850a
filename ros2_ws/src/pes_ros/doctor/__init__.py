"""What `pes doctor` checks. The rules need no ROS: `nodes/survey.py` does the listening."""
