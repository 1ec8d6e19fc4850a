"""The gate against stand-ins that have the upstream drivers' names, types and units."""

import importlib.util
import math
import subprocess
import sys
import time

import pytest
import rclpy
import yaml
from geometry_msgs.msg import PoseStamped, TransformStamped, WrenchStamped
from rclpy.action import ActionServer, GoalResponse
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray
from std_srvs.srv import Trigger

from pes_models.errors import InputError
from pes_ros import topics
from pes_ros.control.commands import Command
from pes_ros.nodes.base import messages
from pes_ros.nodes.base.qos import LATEST
from pes_ros.nodes.drivers.controller_probe import ask_about_controller
from pes_ros.nodes.drivers.message_types import driver_types
from pes_ros.rig.loading import load_rig, rig_path
from tests.support.graph.ready_rigs import copy_rig, start_gate
from tests.support.stand_ins.arm import HOME


def needs(*packages):
    missing = [name for name in packages if importlib.util.find_spec(name) is None]
    return pytest.mark.skipif(missing, reason=f"needs {' and '.join(missing)}, from ROS 2 Jazzy")


def repeat(lab, kind, topic, make):
    publisher = lab.remote.node.create_publisher(kind, topic, 1)
    return lab.remote.node.create_timer(0.02, lambda: publisher.publish(make()))


class Manager:
    """A controller_manager with one controller, whose node subscribes to `topic`."""

    def __init__(self, lab, name, kind, topic):
        from controller_manager_msgs.msg import ControllerState
        from controller_manager_msgs.srv import ListControllers

        def answer(_, response):
            response.controller = [ControllerState(name=name, state=self.state)]
            return response

        self.state, node = "active", lab.remote.node
        node.create_service(ListControllers, "/controller_manager/list_controllers", answer)
        controller = rclpy.create_node(name, context=node.context)
        lab.callback(controller.destroy_node)
        controller.create_subscription(kind, topic, lambda _: None, 1)


def repeat_tf(lab, parent, child, pose):
    from tf2_msgs.msg import TFMessage

    def make():
        link = messages.stamped(TransformStamped(child_frame_id=child), time.time(), parent)
        shift, link.transform.rotation = (
            link.transform.translation,
            pose_now(pose, "").pose.orientation,
        )
        shift.x, shift.y, shift.z = map(float, pose.position)
        return TFMessage(transforms=[link])

    repeat(lab, TFMessage, "/tf", make)


def until_refused(lab, cause):
    def refused():
        answer = lab.remote.request(Trigger, "gate/arm", Trigger.Request())
        assert not answer.success
        return cause in answer.message

    lab.until(refused)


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
        lab.let_gate_run(0.3)
        timer.cancel()
        self._proposals.publish(JointState())
        lab.until(lambda: lab.gate.mode != "driving")
        return lab.gate


def test_a_missing_driver_package_is_named_with_its_remedy(monkeypatch):
    monkeypatch.setenv("ROS_DISTRO", "kilted")
    with pytest.raises(InputError, match=r"Install ros-kilted-absent-msgs.*sim:=true"):
        driver_types("absent_msgs.action", "gripper")


def test_a_type_that_an_old_release_lacks_is_named():
    with pytest.raises(InputError, match="needs ServoStatus, which this release of std_msgs lacks"):
        driver_types("std_msgs.msg", "arm.controller", "String", "ServoStatus")


def test_the_gate_loads_no_drivers_types_until_a_rig_names_them():
    code = "import sys, pes_ros.nodes.gate; print({'control_msgs', 'moveit_msgs'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@needs("control_msgs", "moveit_msgs", "controller_manager_msgs", "tf2_msgs")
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
    repeat_tf(lab, "base_link", "tool0", tool0)
    Manager(lab, "scaled_joint_trajectory_controller", Float64MultiArray, "/commands")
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


@needs("control_msgs", "controller_manager_msgs", "tf2_msgs")
def test_a_franka_under_crisp_with_its_hand(lab, tmp_path):
    from control_msgs.action import GripperCommand

    half_width_m = {"fr3_finger_joint1": 0.04}
    tcp = HOME.moved((0, 0, 0), (0, 0, -math.pi / 2))
    repeat(lab, PoseStamped, "/current_pose", lambda: pose_now(tcp, "base"))
    repeat_tf(lab, "base", "fr3_hand_tcp", tcp)
    manager = Manager(lab, "cartesian_impedance_controller", PoseStamped, "/target_pose")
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
    lab.let_gate_run(0.3)
    assert fingers.command(True, "abort", "base").mode == "holding"
    fingers.command(False, "abort", "base")
    lab.until(lambda: "failed to open" in lab.gate.reason)
    assert [(goal.position, goal.max_effort) for goal in fingers.goals] == [(0, 30), (0.039, 30)]
    assert targets[-1][1].header.frame_id == "base"

    manager.state = "inactive"
    lab.until(lambda: lab.gate.mode == "disarmed")
    tcp = tcp.moved((0.1, 0, 0))
    lab.until(lambda: messages.pose_of(targets[-1][1]).distance_m(tcp) < 1e-6)
    manager.state = "active"

    def fell_silent():
        targets.clear()
        lab.let_gate_run(0.3)
        return not targets

    lab.until(fell_silent)
    assert lab.gate.mode == "disarmed"


@needs("moveit_msgs", "controller_manager_msgs", "tf2_msgs")
def test_a_ur_rig_that_names_no_controller_or_link_is_protected_too(lab, tmp_path):
    from moveit_msgs.msg import ServoStatus
    from moveit_msgs.srv import ServoCommandType

    arm = yaml.safe_load(rig_path("ur_servo").read_text())["arm"] | {"wrench_topic": None}
    del arm["controller_name"], arm["commanded_link"], arm["command_delay_s"]
    rig, node = copy_rig("ur_servo", tmp_path, arm=arm, gripper={}), lab.remote.node
    tool0 = HOME.moved((0, 0, 0.145))
    reported = tool0.moved((-0.8, 0, -0.01), (0, 0, math.pi))
    repeat(lab, PoseStamped, "/tcp_pose_broadcaster/pose", lambda: pose_now(reported, "base"))
    repeat_tf(lab, "base_link", "tool0", tool0)
    repeat(lab, ServoStatus, "/servo_node/status", ServoStatus)
    switched = ServoCommandType.Response(success=True)
    node.create_service(ServoCommandType, "/servo_node/switch_command_type", lambda *_: switched)
    servo = rclpy.create_node("servo_node", context=node.context)
    lab.callback(servo.destroy_node)
    servo.create_publisher(Float64MultiArray, "/commands", 1)
    manager = Manager(lab, "forward_position_controller", Float64MultiArray, "/commands")
    manager.state = "inactive"
    program = node.create_publisher(Bool, "/io_and_status_controller/robot_program_running", LATEST)
    program.publish(Bool(data=False))
    targets = lab.listen(PoseStamped, "/servo_node/pose_target_cmds")
    lab.listen(JointState, "gripper/command")
    start_gate(lab, rig)
    lab.until(lambda: lab.gate.state_stamp_s)

    until_refused(lab, "Press Play")
    program.publish(Bool(data=True))
    until_refused(lab, "forward_position_controller is inactive")
    report, link = ask_about_controller(lab.remote, load_rig(rig))
    assert report.states == {"forward_position_controller": "inactive"}
    assert link.distance_m(tool0) < 1e-6
    manager.state = "active"
    until_refused(lab, "arming would move the arm by 10 mm")
    assert targets == []

    reported = reported.moved((0, 0, 0.01))
    lab.arm()
    program.publish(Bool(data=False))
    lab.until(lambda: lab.gate.mode == "disarmed")
    assert "Press Play" in lab.gate.reason


def pose_now(pose, frame):
    return messages.pose_message(pose, time.time(), frame)
