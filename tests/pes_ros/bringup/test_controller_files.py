"""The files in launch/controllers, against the rigs that need them."""

import importlib.util
import runpy

import pytest

from pes_ros.bringup.share import launch_folder
from pes_ros.rig.loading import load_rig
from tests.support.stand_ins.controllers import shipped


def parameters(file, node):
    return shipped(file)[node]["ros__parameters"]


def test_servo_commands_the_controller_that_its_rig_watches():
    servo = parameters("ur_servo", "/**")["moveit_servo"]
    assert servo["command_out_topic"].split("/")[1] == load_rig("ur_servo").arm.controller_name
    # Servo refuses to start otherwise.
    assert servo["publish_period"] <= servo["max_expected_latency"] / 3


@pytest.mark.parametrize(
    ("name", "base", "link"),
    [
        ("ur_fzi", "robot_base_link", "end_effector_link"),
        ("franka_crisp", "base_frame", "end_effector_frame"),
    ],
)
def test_a_controller_has_its_rigs_frames_and_joints(name, base, link):
    arm = load_rig(name).arm
    own = parameters(name, arm.controller_name)
    assert (own[base], own[link], own["joints"]) == (
        arm.base_frame,
        arm.commanded_link,
        [*arm.joints],
    )


def test_the_grippers_have_their_rigs_joints_and_width():
    robotiq, hand = load_rig("ur_fzi").gripper, load_rig("franka_crisp").gripper
    own = parameters("robotiq", robotiq.command.split("/")[1])
    assert own["max_effort_interface"] == f"{robotiq.joint}/set_gripper_max_effort"
    own = parameters("franka_crisp", hand.command.split("/")[1])
    assert hand.joint in own["joint_names"]
    assert own["default_grasp_epsilon"]["outer"] >= hand.max_width_m


@pytest.mark.skipif(not importlib.util.find_spec("launch_ros"), reason="needs launch_ros")
@pytest.mark.parametrize(
    ("name", "argument"), [("robotiq", "com_port"), ("franka_crisp", "robot_ip")]
)
def test_a_launch_file_loads_and_takes_its_argument(name, argument):
    file = runpy.run_path(str(launch_folder() / "controllers" / f"{name}.launch.py"))
    assert argument in [
        one.name for one in file["generate_launch_description"]().get_launch_arguments()
    ]
