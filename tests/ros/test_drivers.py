"""The gate against stand-ins that have the upstream drivers' names, types and units."""

import importlib.util
import math
import subprocess
import sys
import time

import pytest
from geometry_msgs.msg import PoseStamped, WrenchStamped
from rclpy.action import ActionServer, GoalResponse
from sensor_msgs.msg import JointState

from pes_models.errors import InputError
from pes_ros import topics
from pes_ros.control.commands import Command
from pes_ros.nodes import messages
from pes_ros.nodes.driver_types import driver_types
from tests.ros.ready_rigs import copy_rig, start_gate
from tests.stand_in_arm import HOME


def needs(*packages):
    missing = [name for name in packages if importlib.util.find_spec(name) is None]
    return pytest.mark.skipif(missing, reason=f"needs {' and '.join(missing)}, from ROS 2 Jazzy")


def repeat(lab, kind, topic, make):
    publisher = lab.remote.node.create_publisher(kind, topic, 1)
    return lab.remote.node.create_timer(0.02, lambda: publisher.publish(make()))


class Fingers:
    """An action server that keeps its goals, and ends each as `outcome` says."""

    def __init__(self, lab, action, name):
        self.goals, self.outcome, self.ended = [], "succeed", 0
        self._lab, self._action = lab, action
        node = lab.remote.node
        self._proposals = node.create_publisher(JointState, topics.proposal_topic("policy"), 9)
        lab.callback(ActionServer(node, action, name, self._run, goal_callback=self._take).destroy)

    def _take(self, goal):
        self.goals.append(goal.command)
        self.ended += self.outcome == "reject"
        return GoalResponse.REJECT if self.outcome == "reject" else GoalResponse.ACCEPT

    def _run(self, handle):
        handle.succeed() if self.outcome == "succeed" else handle.abort()
        self.ended += 1
        return self._action.Result(stalled=self.outcome == "stall")

    def command(self, closed, outcome, frame):
        """Propose it many times over, wait for its end, and give the gate's status."""
        lab, ended, self.outcome = self._lab, self.ended, outcome

        def propose():
            command = Command(HOME, closed, time.time(), frame)
            self._proposals.publish(messages.command_message(command))

        self._proposals.publish(JointState())
        timer = lab.remote.node.create_timer(0.02, propose)
        lab.until(lambda: self.ended > ended)
        lab.pass_time(0.3)
        timer.cancel()
        self._proposals.publish(JointState())
        lab.until(lambda: lab.gate.mode != "driving")
        return lab.gate


def test_a_missing_driver_package_is_named_with_its_remedy():
    with pytest.raises(InputError, match=r"Install ros-jazzy-absent-msgs.*sim:=true"):
        driver_types("absent_msgs.action", "gripper")


def test_the_gate_loads_no_drivers_types_until_a_rig_names_them():
    code = "import sys, pes_ros.nodes.gate; print({'control_msgs', 'moveit_msgs'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@needs("control_msgs", "moveit_msgs")
def test_a_ur_under_servo_with_a_robotiq(lab, tmp_path):
    from control_msgs.action import ParallelGripperCommand
    from moveit_msgs.msg import ServoStatus
    from moveit_msgs.srv import ServoCommandType

    status, switches = ServoStatus(), []

    def switch(request, response):
        switches.append((request.command_type, len(targets)))
        response.success = len(switches) > 1
        return response

    tool0 = HOME.moved((0, 0, 0.145))
    reported = tool0.moved((-0.8, 0, 0), (0, 0, math.pi))
    repeat(lab, PoseStamped, "/tcp_pose_broadcaster/pose", lambda: pose_now(reported, "base"))
    repeat(lab, WrenchStamped, "/force_torque_sensor_broadcaster/wrench", WrenchStamped)
    repeat(lab, ServoStatus, "/servo_node/status", lambda: status)
    lab.remote.node.create_service(ServoCommandType, "/servo_node/switch_command_type", switch)
    targets = lab.listen(PoseStamped, "/servo_node/pose_target_cmds")
    fingers = Fingers(lab, ParallelGripperCommand, "/robotiq_gripper_controller/gripper_cmd")
    start_gate(lab, copy_rig("ur_servo", tmp_path))
    lab.until(lambda: lab.gate.state_stamp_s)
    assert switches == []

    lab.arm()
    lab.until(lambda: targets)
    assert switches[:2] == [(2, 0), (2, 0)]
    target = targets[0][1]
    assert target.header.frame_id == "base_link"
    assert messages.pose_of(target).distance_m(tool0) < 1e-6
    assert messages.pose_of(target).angle_rad(tool0) < 1e-6
    assert fingers.goals == []

    assert fingers.command(True, "stall", "base_link").mode == "holding"
    assert fingers.command(False, "succeed", "base_link").mode == "holding"
    assert [(goal.name, *goal.position, *goal.effort) for goal in fingers.goals] == [
        (["robotiq_85_left_knuckle_joint"], 0.7929, 40.0),
        (["robotiq_85_left_knuckle_joint"], 0.0, 40.0),
    ]
    fingers.command(True, "reject", "base_link")
    lab.until(lambda: "rejected the goal" in lab.gate.reason)
    assert (lab.gate.mode, len(fingers.goals)) == ("stopped", 3)

    lab.arm()
    assert fingers.command(True, "succeed", "base_link").mode == "holding"
    assert len(fingers.goals) == 4
    status.code, status.message = ServoStatus.HALT_FOR_COLLISION, "Collision detected"
    lab.until(lambda: lab.gate.mode == "stopped")
    assert "MoveIt Servo halted (Collision detected)" in lab.gate.reason


@needs("control_msgs")
def test_a_franka_under_crisp_with_its_hand(lab, tmp_path):
    from control_msgs.action import GripperCommand

    half_width_m = {"fr3_finger_joint1": 0.04}
    repeat(
        lab,
        PoseStamped,
        "/current_pose",
        lambda: pose_now(HOME.moved((0, 0, 0), (0, 0, -math.pi / 2)), "base"),
    )
    joints = "/franka_gripper/joint_states"
    repeat(lab, JointState, joints, lambda: messages.joints_message(half_width_m, time.time()))
    targets = lab.listen(PoseStamped, "/target_pose")
    start_gate(lab, copy_rig("franka_crisp", tmp_path))
    lab.until(lambda: lab.gate.state_stamp_s)
    with pytest.raises(InputError, match="no GripperCommand action is offered"):
        lab.remote.call("gate/arm")
    fingers = Fingers(lab, GripperCommand, "/franka_gripper/gripper_action")
    lab.arm()

    half_width_m["fr3_finger_joint1"] = 0.02
    lab.pass_time(0.3)
    assert fingers.command(True, "abort", "base").mode == "holding"
    fingers.command(False, "abort", "base")
    lab.until(lambda: "failed to open" in lab.gate.reason)
    assert [(goal.position, goal.max_effort) for goal in fingers.goals] == [(0, 30), (0.039, 30)]
    assert targets[-1][1].header.frame_id == "base"


def pose_now(pose, frame):
    return messages.pose_message(pose, time.time(), frame)
