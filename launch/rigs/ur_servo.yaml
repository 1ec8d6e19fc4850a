# A Universal Robots arm under MoveIt Servo, with a Robotiq 2F-85. See docs/hardware.md.
# It needs the settings in launch/controllers/ur_servo.yaml.
format_version: 1
task: my_task

cameras:
  # Put in your own serials, from the cameras' labels or from `pes doctor`.
  - {name: front, serial: "000000000001"}
  - {name: side, serial: "000000000002"}

arm:
  controller: moveit_servo
  servo_node: /servo_node
  target_topic: /servo_node/pose_target_cmds
  controller_name: scaled_joint_trajectory_controller
  command_delay_s: 0.09  # From a model of the controller. `pes jog` measures yours.
  # This is the pendant's TCP, while Servo moves tool0. Set that TCP to zero, or the gate will
  # not arm.
  pose_topic: /tcp_pose_broadcaster/pose
  joint_states_topic: /joint_states
  joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint,
           wrist_3_joint]
  wrench_topic: /force_torque_sensor_broadcaster/wrench
  base_frame: base_link
  commanded_link: tool0
  # The driver reports in `base`, which is half a turn about z from `base_link`.
  pose_frame: base
  base_from_pose_frame: {quaternion_xyzw: [0, 0, 1, 0]}
  # From tool0 to the point between the finger pads. Measure it: couplings and sensors differ.
  measured_to_tool: {position_m: [0, 0, 0.145]}
  commanded_to_tool: {position_m: [0, 0, 0.145]}

gripper:
  interface: parallel_gripper_command
  command: /robotiq_gripper_controller/gripper_cmd
  joint_states_topic: /joint_states
  joint: robotiq_85_left_knuckle_joint
  open_position: 0         # radians
  closed_position: 0.7929
  max_width_m: 0.085
  force_n: 40

teleop: {device: gamepad}

# An action of 1 asks for the speed limit: 0.25 m/s and 1 rad/s at 20 Hz.
actions: {position_scale_m: 0.0125, rotation_scale_rad: 0.05, rate_hz: 20, reference: target}
limits: {max_speed_m_s: 0.25, max_turn_rad_s: 1, max_lead_m: 0.06, max_force_n: 40}

sim: {robot: UR5e}

# The gate cannot arm without a workspace and a home pose. `pes teach` writes both.
