"""Replay a dataset under the rig's cameras."""

from launch import LaunchDescription

from pes_ros.bringup.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe("replay")
