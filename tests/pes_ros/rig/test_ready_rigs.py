"""The shipped hardware rigs, and their rehearsal against the simulator."""

import importlib.util

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState

from pes_models.robot.geometry import Pose
from pes_ros.control.jog_check import farthest_offset_m
from pes_ros.nodes.base.messages import joints_of, pose_of
from pes_ros.rig.loading import load_rig
from tests.support.graph.ready_rigs import READY_RIGS, copy_rig

pytestmark = pytest.mark.slow

DOWN = np.array([1.0, 0.0, 0.0, 0.0])
# What each driver reports for a tool at the sim rig's home, (0.458, 0, 0.1) in the base frame.
REPORTS = {
    "ur_servo": ("base", (-0.440, 0.0, 0.244), "robotiq_85_left_knuckle_joint", 0.0),
    "ur_fzi": ("base", (-0.440, 0.0, 0.244), "robotiq_85_left_knuckle_joint", 0.0),
    "franka_crisp": ("base", (0.458, 0.0, 0.1), "fr3_finger_joint1", 0.039),
}


@pytest.mark.parametrize("name", READY_RIGS)
def test_a_ready_rig_is_untaught_and_an_action_of_one_is_its_speed_limit(name):
    rig = load_rig(name)
    actions, limits = rig.actions, rig.limits
    assert (rig.workspace, rig.home, rig.deadman) == (None, None, True)
    assert (actions.reference, rig.network.discovery) == ("target", "localhost")
    assert actions.position_scale_m * actions.rate_hz == pytest.approx(limits.max_speed_m_s)
    assert actions.rotation_scale_rad * actions.rate_hz == pytest.approx(limits.max_turn_rad_s)
    assert limits.max_lead_m > rig.replay.max_lead_m


@pytest.mark.parametrize("name", READY_RIGS)
def test_a_rehearsal_keeps_the_limits_and_shares_no_topic_with_the_drivers(name):
    def driver_topics(rig):
        names = (rig.arm.target_topic, rig.arm.pose_topic, rig.gripper.command)
        return {topic.lstrip("/") for topic in names}

    rig, rehearsal = load_rig(name), load_rig(name, sim=True)
    assert (rehearsal.limits, rehearsal.actions) == (rig.limits, rig.actions)
    assert rehearsal.network.discovery == "loopback"
    assert not driver_topics(rehearsal) & driver_topics(rig)


def test_a_urs_reported_pose_is_commanded_half_a_turn_round():
    frames = load_rig("ur_servo").arm.frames
    tool = frames.tool_from_report(Pose(np.array([-0.4, -0.1, 0.3]), DOWN))
    np.testing.assert_allclose(tool.position, (0.4, 0.1, 0.155), atol=1e-9)
    np.testing.assert_allclose(frames.command_from_tool(tool).position, (0.4, 0.1, 0.3), atol=1e-9)


def test_a_frankas_ready_pose_is_the_simulators():
    tool = load_rig("franka_crisp").arm.frames.tool_from_report(Pose(quaternion=DOWN))
    assert tool.angle_rad(load_rig("sim").home.pose) < 0.15


@pytest.mark.skipif(not importlib.util.find_spec("robosuite"), reason="needs the sim extra")
@pytest.mark.parametrize("name", READY_RIGS)
def test_a_ready_rig_homes_and_jogs_in_rehearsal(lab, tmp_path, name):
    path = copy_rig(name, tmp_path, taught=False)
    rig = load_rig(path, sim=True)
    poses = lab.listen(PoseStamped, rig.arm.pose_topic)
    joints = lab.listen(JointState, rig.gripper.joint_states_topic)
    lab.up("sim", rig=str(path), lockstep=True, teleop=False)
    lab.until(lambda: poses)
    lab.arm()

    def tools_during(route):
        first, finished = len(poses) - 1, lab.gate.routes_finished
        lab.remote.call(f"gate/{route}")
        lab.until(lambda: lab.gate.routes_finished > finished or lab.gate.mode == "stopped")
        assert lab.gate.mode == "holding", lab.gate.reason
        return [rig.arm.frames.tool_from_report(pose_of(pose)) for _, pose in poses[first:]]

    # robosuite's UR5e sways for a second or two after a turn, and homing again waits that out.
    tools = tools_during("home") + tools_during("home") + tools_during("home")
    assert tools[0].angle_rad(tools[-1]) < 0.3
    assert tools[-1].distance_m(rig.home.pose) < 0.003
    assert tools[-1].angle_rad(rig.home.pose) < 0.02
    frame, position_m, finger, open_position = REPORTS[name]
    assert poses[-1][1].header.frame_id == frame
    np.testing.assert_allclose(pose_of(poses[-1][1]).position, position_m, atol=0.005)
    # robosuite's 2F-85 opens to 99 mm, past the real one's 85.
    travel = abs(rig.gripper.open_position - rig.gripper.closed_position)
    assert joints_of(joints[-1][1])[finger] == pytest.approx(open_position, abs=0.2 * travel)
    for axis, shift_m in zip("xyz", 0.02 * np.eye(3), strict=True):
        np.testing.assert_allclose(
            farthest_offset_m(tools_during(f"jog_{axis}")), shift_m, atol=0.005
        )
