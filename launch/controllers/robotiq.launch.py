"""A Robotiq 2F-85 beside an arm, whose manager, description and tf it must leave alone."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import Command, LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

SETTINGS = str(Path(__file__).with_name("robotiq.yaml"))
MANAGER = "robotiq_controller_manager"
CONTROLLERS = [
    "robotiq_state_broadcaster",
    "robotiq_gripper_controller",
    "robotiq_activation_controller",
]


def generate_launch_description() -> LaunchDescription:
    model = [FindPackageShare("robotiq_description"), "urdf", "robotiq_2f_85_gripper.urdf.xacro"]
    options = [" use_fake_hardware:=false com_port:=", LaunchConfiguration("com_port")]
    description = Command(["xacro ", PathJoinSubstitution(model), *options])
    return LaunchDescription(
        [
            DeclareLaunchArgument("com_port", default_value="/dev/ttyUSB0"),
            Node(
                package="robot_state_publisher",
                executable="robot_state_publisher",
                namespace="robotiq",
                parameters=[{"robot_description": ParameterValue(description, value_type=str)}],
                remappings=[("/tf", "tf"), ("/tf_static", "tf_static")],
            ),
            Node(
                package="controller_manager",
                executable="ros2_control_node",
                parameters=[SETTINGS],
                # This renames the manager's node alone, and not each controller's.
                remappings=[
                    ("controller_manager:__node", MANAGER),
                    ("robot_description", "robotiq/robot_description"),
                ],
                output="screen",
            ),
            Node(
                package="controller_manager",
                executable="spawner",
                arguments=[*CONTROLLERS, "-c", MANAGER, "--param-file", SETTINGS],
                output="screen",
            ),
        ]
    )
