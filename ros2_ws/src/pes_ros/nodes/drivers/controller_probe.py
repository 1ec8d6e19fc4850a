"""Asks ros2_control, a UR's driver and tf about the arm's controller. It changes nothing."""

import math
import posixpath
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Bool

from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_ros.control.driver_checks.controller_watch import ASK_EVERY_S, ControllerReport
from pes_ros.control.driver_checks.link_check import commanded_link
from pes_ros.nodes.base.pose_source import listen_to_tf
from pes_ros.nodes.base.qos import LATEST
from pes_ros.nodes.clients.remote import Remote
from pes_ros.nodes.drivers.message_types import driver_types
from pes_ros.rig.schema import Rig
from pes_ros.timer import PeriodicTimer

_SERVO_OUTPUTS = {"std_msgs/msg/Float64MultiArray", "trajectory_msgs/msg/JointTrajectory"}
_ASK_AGAIN_S = 0.4
_SILENT_S = 1.0


class ControllerProbe:
    """Keeps track of whether the arm's controller is active.

    `discover` finds whom to ask, and `poll` keeps `report` up to date without waiting.
    """

    def __init__(self, node: Node, rig: Rig) -> None:
        self.report = ControllerReport()
        self._node, self._arm = node, rig.arm
        self._link = commanded_link(rig.arm)
        self._tf = None
        try:
            self._tf = listen_to_tf(node, rig.arm) if self._link else None
        except InputError as error:
            self.report = ControllerReport(missing=str(error))
        self._silent_s = max(_SILENT_S, rig.timeouts.state_s)
        self._timer = PeriodicTimer(ASK_EVERY_S)
        self._manager: Any = None
        self._program: Any = None
        self._question: Future | None = None
        self._asked_at_s = self._answered_at_s = -math.inf

    def link_pose(self) -> Pose | None:
        """Where tf has the commanded link, in the base frame."""
        if self._tf is None or self._link is None:
            return None
        return self._tf.lookup(self._arm.base_frame, self._link)

    def discover(self) -> None:
        node, arm = self._node, self._arm
        listeners = [
            one for topic in self._inputs() for one in node.get_subscriptions_info_by_topic(topic)
        ]
        names = sorted({one.node_name for one in listeners})
        self.report = replace(self.report, listeners=tuple(names))
        spaces = [*sorted({one.node_namespace for one in listeners}), node.get_namespace()]
        if self._manager is None and arm.controller_manager:
            service = f"{arm.controller_manager}/list_controllers"
            if found := _first_in(spaces, service, dict(node.get_service_names_and_types()).get):
                self._connect(found)
        if self._program is None and arm.program_topic:
            topic = _first_in(spaces, arm.program_topic, node.count_publishers)
            self._program = topic and node.create_subscription(
                Bool, topic, self._on_program, LATEST
            )

    def poll(self) -> None:
        if self._manager is None or not self._timer.due():
            return
        now_s = time.monotonic()
        if self._question and self._question.done():
            self._question = None
        if now_s - self._answered_at_s > self._silent_s:
            self._not_answering()
        if self._question and now_s - self._asked_at_s > _ASK_AGAIN_S:
            self._manager.remove_pending_request(self._question)
            self._question = None
        if self._question is None and self._manager.service_is_ready():
            self._asked_at_s = now_s
            self._question = self._manager.call_async(self._manager.srv_type.Request())
            self._question.add_done_callback(self._on_states)

    def _inputs(self) -> list[str]:
        """The topics on which the arm's controller is commanded."""
        node, arm = self._node, self._arm
        if arm.controller != "moveit_servo":
            return [node.resolve_topic_name(arm.target_topic)]
        servo = posixpath.join(node.get_namespace(), arm.servo_node)
        return [
            topic
            for topic, kinds in node.get_topic_names_and_types()
            if _SERVO_OUTPUTS.intersection(kinds)
            for one in node.get_publishers_info_by_topic(topic)
            if posixpath.join(one.node_namespace, one.node_name) == servo
        ]

    def _connect(self, service: str) -> None:
        try:
            kinds = driver_types("controller_manager_msgs.srv", "arm.controller_manager")
        except InputError as error:
            self.report = replace(self.report, missing=str(error))
        else:
            self._manager = self._node.create_client(kinds.ListControllers, service)
            self._not_answering()

    def _not_answering(self) -> None:
        problem = f"{self._manager.srv_name} does not answer. Check the arm's driver"
        self.report = replace(self.report, states=None, problem=problem)

    def _on_states(self, answer: Future) -> None:
        if response := answer.result():
            states = {one.name: one.state for one in response.controller}
            self.report = replace(self.report, states=states, problem=None)
            self._answered_at_s = time.monotonic()

    def _on_program(self, message: Bool) -> None:
        self.report = replace(self.report, program_running=message.data)


def ask_about_controller(remote: Remote, rig: Rig) -> tuple[ControllerReport, Pose | None]:
    """The report and the commanded link's pose, once the answers have had time to come."""
    probe = ControllerProbe(remote.node, rig)
    for _ in range(round(_SILENT_S / ASK_EVERY_S)):
        probe.discover()
        probe.poll()
        remote.wait(lambda: False, ASK_EVERY_S)
    return probe.report, probe.link_pose()


def _first_in(namespaces: list[str], name: str, exists: Callable[[str], object]) -> str | None:
    """The name in the first namespace where the graph has it. An absolute one stays as it is."""
    return next(filter(exists, (posixpath.join(space, name) for space in namespaces)), None)
