"""RealSense cameras and their recordings, through pyrealsense2 and without ROS."""
