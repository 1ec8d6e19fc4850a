"""What must be true of a real controller before the gate arms, and what `pes doctor` says of it."""

import numpy as np
import pytest

from pes_models.robot.geometry import Pose
from pes_ros.control.driver_checks.controller_watch import ControllerReport
from pes_ros.control.driver_checks.link_check import commanded_link, link_fault
from pes_ros.doctor.robot import check_robot
from pes_ros.doctor.survey import MessageLog, Survey
from pes_ros.rig.arm import Arm
from pes_ros.rig.loading import load_rig
from tests.support.stand_ins.arm import HOME

FZI, IMPEDANCE = "cartesian_motion_controller", "cartesian_impedance_controller"
CRISP = (IMPEDANCE, "gravity_compensation")
UR = load_rig("ur_servo")
TOOL0 = UR.arm.frames.command_from_tool(HOME)


@pytest.mark.parametrize(
    ("name", "report", "cause"),
    [
        (FZI, ControllerReport((FZI,), {FZI: "active"}, program_running=True), None),
        (FZI, ControllerReport((FZI,), {FZI: "inactive"}), f"{FZI} is inactive"),
        (FZI, ControllerReport((FZI,), {"other": "active"}), "is not loaded"),
        (FZI, ControllerReport((FZI,)), "no controller_manager"),
        (FZI, ControllerReport((FZI,), {FZI: "active"}, program_running=False), "Press Play"),
        # A rig that names no controller is protected too.
        (None, ControllerReport((FZI, "rosbag"), {FZI: "inactive"}), f"{FZI} is inactive"),
        (None, ControllerReport(CRISP, {CRISP[0]: "inactive", CRISP[1]: "active"}), IMPEDANCE),
        (None, ControllerReport(CRISP, {CRISP[0]: "active", CRISP[1]: "inactive"}), None),
        (None, ControllerReport((FZI,), problem="it does not answer"), "does not answer"),
        (None, ControllerReport(("own_driver",)), None),
        (None, ControllerReport(("own_driver",), {"gripper": "inactive"}), None),
    ],
)
def test_only_an_active_controller_will_do(name, report, cause):
    fault = report.fault(Arm(controller_name=name))
    assert cause in fault if cause else fault is None


def tool_with(tcp):
    """What the rig makes of the report of a UR that stands at home."""
    return UR.arm.frames.tool_from_command(TOOL0 @ tcp)


@pytest.mark.parametrize("link", ["tool0", None], ids=["named", "unnamed"])
@pytest.mark.parametrize(
    ("tcp", "cause"),
    [
        (Pose(np.array([0, 0, 0.0005])), None),
        (Pose(np.array([0, 0, 0.005])), "5 mm"),
        (Pose(np.array([0, 0, 0.145])), "145 mm"),
        (Pose().moved((0, 0, 0), (0, 0, np.radians(2))), "2.0 degrees"),
    ],
)
def test_a_tcp_on_the_pendant_is_caught_by_tf(link, tcp, cause):
    arm = UR.arm.changed(commanded_link=link)
    fault = link_fault(arm, tool_with(tcp), TOOL0)
    assert commanded_link(arm) == "tool0"
    assert (cause in fault and "pendant's TCP" in fault) if cause else fault is None


def test_a_tcp_that_the_rig_allows_for_passes():
    arm = UR.arm.changed(measured_to_tool={"position_m": [0, 0, 0.045]})
    report = UR.arm.frames.report_from_tool(tool_with(Pose(np.array([0, 0, 0.1]))))
    assert link_fault(arm, arm.frames.tool_from_report(report), TOOL0) is None


def test_frames_that_cannot_be_checked_are_not_trusted():
    assert "tf has no way from base_link to tool0" in link_fault(UR.arm, HOME, None)
    assert link_fault(Arm(), HOME, None) is None


def test_offsets_that_differ_are_caught_by_fzis_own_pose():
    topics = {"target_topic": f"/{FZI}/target_frame", "pose_topic": f"/{FZI}/current_pose"}
    arm = Arm(**topics, measured_to_tool={"position_m": [0, 0, 0.15]})
    assert "150 mm" in link_fault(arm, HOME, None)
    assert link_fault(arm.changed(commanded_to_tool=arm.measured_to_tool), HOME, None) is None


@pytest.mark.parametrize(
    ("state", "tcp_m", "level"), [("active", 0, "ok"), ("inactive", 1, "fault")]
)
def test_the_doctor_makes_the_gates_checks(state, tcp_m, level):
    arm, pose = UR.arm, MessageLog()
    report = arm.frames.report_from_tool(tool_with(Pose(np.array([0, 0, tcp_m]))))
    pose.add(0.0, 0.0, (report, "base"))
    survey = Survey(
        heard={arm.pose_topic: pose},
        controller=ControllerReport(states={arm.controller_name: state}),
        link_pose=TOOL0,
    )
    found = {finding.subject: finding for finding in check_robot(UR, survey)}
    assert (found["controller"].level, found["arm frames"].level) == (level, level)
    assert f"is {state}" in found["controller"].message
