"""An FR3 and its hand under CRISP's controllers. It starts with the impedance controller active."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, Shutdown
from launch.substitutions import Command, LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

SETTINGS = str(Path(__file__).with_name("franka_crisp.yaml"))
SPAWNED = [
    ["joint_state_broadcaster", "--controller-ros-args", "-r joint_states:=franka/joint_states"],
    ["pose_broadcaster", "cartesian_impedance_controller"],
    ["gravity_compensation", "--inactive"],
]


def generate_launch_description() -> LaunchDescription:
    """franka_bringup's own launch file has the hand's frame only with the hand's stock settings."""
    address = LaunchConfiguration("robot_ip")
    model = [FindPackageShare("franka_bringup"), "urdf", "franka_arm.urdf.xacro"]
    description = Command(
        ["xacro ", PathJoinSubstitution(model), " robot_type:=fr3 hand:=true robot_ip:=", address]
    )
    return LaunchDescription(
        [
            DeclareLaunchArgument("robot_ip", description="The address of the robot's controller."),
            Node(
                package="robot_state_publisher",
                executable="robot_state_publisher",
                parameters=[{"robot_description": ParameterValue(description, value_type=str)}],
                remappings=[("joint_states", "franka/joint_states")],
            ),
            Node(
                package="controller_manager",
                executable="ros2_control_node",
                parameters=[SETTINGS],
                output="screen",
                on_exit=Shutdown(),
            ),
            Node(
                package="franka_gripper",
                executable="franka_gripper_node",
                name="franka_gripper",
                parameters=[SETTINGS, {"robot_ip": address}],
                output="screen",
            ),
            *(
                Node(
                    package="controller_manager",
                    executable="spawner",
                    arguments=[*arguments, "--param-file", SETTINGS],
                    output="screen",
                )
                for arguments in SPAWNED
            ),
        ]
    )
