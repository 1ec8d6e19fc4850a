# The simulated Panda, made to feel like a real compliant arm: it answers late, and it keeps a
# hardware rig's limits and action convention. For practising teleop.
format_version: 1
simulated: true
sim: {task: lift, robot: Panda, render_quality: fast, delay_s: 0.1}

cameras:
  - {name: frontview, width: 84, height: 84}
  - {name: agentview, width: 84, height: 84}

teleop: {device: gamepad, speed_m_s: 0.2}
deadman: false

workspace: {min_m: [0.3, -0.3, -0.115], max_m: [0.8, 0.3, 0.3]}
home: {position_m: [0.458, 0.0, 0.1], quaternion_xyzw: [0.7056, 0.7056, 0.046, 0.046]}

# An action of 1 is one period at the speed limit, so the labels use their whole range.
actions: {position_scale_m: 0.0125, rotation_scale_rad: 0.05, rate_hz: 20, reference: target}
limits: {max_speed_m_s: 0.25, max_acceleration_m_s2: 2, max_turn_rad_s: 1, max_lead_m: 0.08}

# The simulator shares its cores with everything else, and can stall.
timeouts: {camera_s: 0.5, state_s: 0.6, gripper_s: 0.6, source_s: 0.7, deadman_s: 0.7, action_age_s: 0.5}
network: {discovery: loopback}
