"""Run trials of a policy."""

from launch import LaunchDescription

from pes_ros.bringup.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe("deploy")
