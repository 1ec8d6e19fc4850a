"""The console's link to a graph. It is a process of its own, so the server needs no ROS."""
