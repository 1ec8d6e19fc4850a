"""LeRobot datasets, read and written without LeRobot."""
