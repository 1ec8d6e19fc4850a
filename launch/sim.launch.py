"""The simulator behind the gate, with a policy if one is given."""

from launch import LaunchDescription

from pes_ros.bringup.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe("sim")
