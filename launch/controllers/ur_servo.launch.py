"""MoveIt and Servo for a UR whose driver runs. ur_moveit_config takes no other Servo file."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare
from moveit_configs_utils import MoveItConfigsBuilder

HERE = Path(__file__).parent


def generate_launch_description() -> LaunchDescription:
    robot = MoveItConfigsBuilder("ur", package_name="ur_moveit_config")
    robot.robot_description_semantic("srdf/ur.srdf.xacro", {"name": LaunchConfiguration("ur_type")})
    moveit = [FindPackageShare("ur_moveit_config"), "launch", "ur_moveit.launch.py"]
    return LaunchDescription(
        [
            DeclareLaunchArgument("ur_type", description="The arm's model, such as ur5e."),
            IncludeLaunchDescription(
                AnyLaunchDescriptionSource(PathJoinSubstitution(moveit)),
                launch_arguments=[("launch_servo", "false"), ("launch_rviz", "false")],
            ),
            Node(
                package="moveit_servo",
                executable="servo_node",
                parameters=[robot.to_moveit_configs().to_dict(), HERE / "ur_servo.yaml"],
                output="screen",
            ),
        ]
    )
