# robosuite's Panda behind the sim bridge. A camera's name is its view, such as agentview+orbit50.
format_version: 1
simulated: true
sim: {task: lift, robot: Panda, render_quality: fast}

cameras:
  - {name: frontview, width: 84, height: 84}
  - {name: agentview, width: 84, height: 84}

arm:
  joints: [robot0_joint1, robot0_joint2, robot0_joint3, robot0_joint4, robot0_joint5,
           robot0_joint6, robot0_joint7]
teleop: {device: gamepad}
deadman: false

workspace: {min_m: [0.2, -0.4, -0.2], max_m: [0.9, 0.55, 0.5]}
home: {position_m: [0.458, 0.0, 0.1], quaternion_xyzw: [0.7056, 0.7056, 0.046, 0.046]}

# robosuite's convention: each target lies up to 5 cm per axis ahead of a soft arm, and jumps
# from step to step. These limits let that through. They are far too loose for hardware.
actions: {position_scale_m: 0.05, rotation_scale_rad: 0.5, rate_hz: 20, reference: measured}
limits:
  max_speed_m_s: 4
  max_acceleration_m_s2: 200
  max_turn_rad_s: 40
  max_turn_acceleration_rad_s2: 2000
  max_lead_m: 0.15
  max_lead_rad: 1.2
  homing_speed_m_s: 0.15
  homing_turn_rad_s: 1

# The simulator shares its cores with everything else, and can stall.
timeouts: {camera_s: 0.5, state_s: 0.6, gripper_s: 0.6, source_s: 0.7, deadman_s: 0.7, action_age_s: 0.5}
network: {discovery: loopback}
