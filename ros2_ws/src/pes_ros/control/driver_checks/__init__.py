"""What the gate makes of the reports of an arm's controller and a gripper's driver."""
