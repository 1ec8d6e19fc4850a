# CRISP's controllers and the Franka Hand, for the franka_crisp rig. See franka_crisp.launch.py.
controller_manager:
  ros__parameters:
    update_rate: 1000
    thread_priority: 98
    overruns: {manage: false, print_warnings: false}
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    pose_broadcaster:
      type: crisp_controllers/PoseBroadcaster
    gravity_compensation:
      type: crisp_controllers/CartesianController
    cartesian_impedance_controller:
      type: crisp_controllers/CartesianController

pose_broadcaster:
  ros__parameters:
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
    base_frame: base
    end_effector_frame: fr3_hand_tcp

# For guiding the arm by hand: nothing pulls it anywhere.
gravity_compensation:
  ros__parameters:
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
    base_frame: base
    end_effector_frame: fr3_hand_tcp
    task: {k_pos_x: 0.0, k_pos_y: 0.0, k_pos_z: 0.0, k_rot_x: 0.0, k_rot_y: 0.0, k_rot_z: 0.0}
    nullspace: {stiffness: 0.0}
    use_coriolis_compensation: true
    use_local_jacobian: true

cartesian_impedance_controller:
  ros__parameters:
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
    base_frame: base
    end_effector_frame: fr3_hand_tcp
    # The arm trails by damping / stiffness, and friction leaves it short by force / stiffness.
    task:
      k_pos_x: 1000.0
      k_pos_y: 1000.0
      k_pos_z: 1000.0
      d_pos_x: 90.0
      d_pos_y: 90.0
      d_pos_z: 90.0
      k_rot_x: 60.0
      k_rot_y: 60.0
      k_rot_z: 60.0
      d_rot_x: 5.0
      d_rot_y: 5.0
      d_rot_z: 5.0
      # The spring pushes with at most 40 N along an axis, and turns with at most 12 Nm.
      error_clip: {x: 0.04, y: 0.04, z: 0.04, rx: 0.2, ry: 0.2, rz: 0.2}
    limit_error: true
    nullspace: {stiffness: 2.0}
    use_coriolis_compensation: true
    use_local_jacobian: true

franka_gripper:
  ros__parameters:
    joint_names: [fr3_finger_joint1, fr3_finger_joint2]
    state_publish_rate: 30
    feedback_publish_rate: 30
    default_speed: 0.1
    # The rig closes to zero width. With less, the grasp of a wider object would count as failed.
    default_grasp_epsilon: {inner: 0.005, outer: 0.08}
