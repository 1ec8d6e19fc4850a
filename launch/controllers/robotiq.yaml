# The Robotiq 2F-85's controllers, under a manager of their own. See robotiq.launch.py.
robotiq_controller_manager:
  ros__parameters:
    update_rate: 100  # The driver reads the gripper no faster.
    robotiq_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    robotiq_gripper_controller:
      type: parallel_gripper_action_controller/GripperActionController
    robotiq_activation_controller:
      type: robotiq_controllers/RobotiqActivationController

robotiq_gripper_controller:
  ros__parameters:
    joint: robotiq_85_left_knuckle_joint
    state_interfaces: [position, velocity]
    # These are the names that the driver exports. A goal's effort replaces max_effort.
    max_effort_interface: robotiq_85_left_knuckle_joint/set_gripper_max_effort
    max_effort: 40.0
    max_velocity_interface: robotiq_85_left_knuckle_joint/set_gripper_max_velocity
    max_velocity: 0.15
    goal_tolerance: 0.02
    # The driver's velocity is always 0, so any goal "stalls" after this. A stroke takes 0.6 s.
    allow_stalling: true
    stall_timeout: 1.0
