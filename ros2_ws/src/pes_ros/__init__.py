"""The ROS 2 graph: rig files, scenarios, control rules and nodes."""
