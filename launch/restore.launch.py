"""Publishes the old views of moved cameras, for any policy."""

from launch import LaunchDescription

from pes_ros.bringup.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe("restore")
