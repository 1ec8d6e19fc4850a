# A Franka FR3 under CRISP's Cartesian impedance controller, with the Franka Hand.
# It needs the settings in launch/controllers/franka_crisp.yaml. See docs/hardware.md.
format_version: 1
task: my_task

cameras:
  # Put in your own serials, from the cameras' labels or from `pes doctor`.
  - {name: front, serial: "000000000001"}
  - {name: side, serial: "000000000002"}

arm:
  controller: pose_topic
  target_topic: /target_pose
  controller_name: cartesian_impedance_controller
  command_delay_s: 0.11  # From a model of the controller. `pes jog` measures yours.
  pose_topic: /current_pose
  joint_states_topic: /franka/joint_states
  joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
  base_frame: base
  commanded_link: fr3_hand_tcp
  # fr3_hand_tcp lies between the fingers, which close along its y. Our tool's close along x.
  measured_to_tool: {quaternion_xyzw: [0, 0, -0.7071, 0.7071]}
  commanded_to_tool: {quaternion_xyzw: [0, 0, -0.7071, 0.7071]}

gripper:
  interface: gripper_command
  command: /franka_gripper/gripper_action
  joint_states_topic: /franka_gripper/joint_states
  joint: fr3_finger_joint1
  # Half the width, in metres. A goal past the hand's own limit, about 0.04, is aborted.
  open_position: 0.039
  closed_position: 0
  max_width_m: 0.078
  force_n: 30

teleop: {device: gamepad}

# An action of 1 asks for the speed limit: 0.25 m/s and 1 rad/s at 20 Hz.
actions: {position_scale_m: 0.0125, rotation_scale_rad: 0.05, rate_hz: 20, reference: target}
limits: {max_speed_m_s: 0.25, max_turn_rad_s: 1, max_lead_m: 0.08}

sim: {robot: Panda}

# The gate cannot arm without a workspace and a home pose. `pes teach` writes both.
