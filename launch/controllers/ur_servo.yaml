# MoveIt Servo for the ur_servo rig. The frames and thresholds are ur_moveit_config's.
/**:
  ros__parameters:
    moveit_servo:
      move_group_name: ur_manipulator
      is_primary_planning_scene_monitor: false

      # With a trajectory as output, each step starts from the last command. With single positions
      # it starts from the measured joints, and the arm's own delay takes most of it away.
      command_out_type: trajectory_msgs/JointTrajectory
      command_out_topic: /scaled_joint_trajectory_controller/joint_trajectory
      publish_period: 0.01
      max_expected_latency: 0.04
      publish_joint_positions: true
      # The controller rejects a trajectory that ends at speed.
      publish_joint_velocities: false
      publish_joint_accelerations: false
      incoming_command_timeout: 0.1

      # Bounds on a step, in m/s and rad/s. Smoothing leaves 57% of them.
      command_in_type: speed_units
      scale: {linear: 0.8, rotational: 2.5}
      use_smoothing: true
      smoothing_filter_plugin_name: online_signal_smoothing::ButterworthFilterPlugin

      lower_singularity_threshold: 100.0
      hard_stop_singularity_threshold: 200.0
      joint_limit_margins: [0.1, 0.1, 0.1, 0.1, 0.1, 0.1]
      check_collisions: true
