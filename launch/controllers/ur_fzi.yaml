# FZI's controller for the ur_fzi rig. Give this file to controller_manager's spawner.
cartesian_motion_controller:
  ros__parameters:
    type: cartesian_motion_controller/CartesianMotionController
    robot_base_link: base_link
    end_effector_link: tool0
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint,
             wrist_3_joint]
    command_interfaces: [position]

    # Each cycle starts from the measured joints, so the arm trails by its own delay divided by
    # the share of the error that a cycle closes. An error_scale of 1 would make that a second.
    solver: {error_scale: 14.0, iterations: 10, publish_state_feedback: true}
    pd_gains:
      trans_x: {p: 1.0}
      trans_y: {p: 1.0}
      trans_z: {p: 1.0}
      rot_x: {p: 0.8}
      rot_y: {p: 0.8}
      rot_z: {p: 0.8}
