"""What `pes doctor` checks. The rules need no ROS: `nodes/clients/survey.py` does the listening."""
