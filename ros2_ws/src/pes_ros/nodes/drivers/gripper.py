"""How the gate's gripper command reaches the gripper."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.task import Future
from sensor_msgs.msg import JointState

from pes_ros.control.commands import Command
from pes_ros.control.driver_checks.gripper_goals import GripperGoals
from pes_ros.control.gate import Gate
from pes_ros.nodes.base.messages import joints_message, joints_of
from pes_ros.nodes.base.node import RigNode
from pes_ros.nodes.base.qos import sensor_publisher_qos, sensor_qos
from pes_ros.nodes.drivers.message_types import driver_types
from pes_ros.rig.arm import Gripper


class GripperTopic:
    """A gripper that follows a JointState topic. A message without joints asks for no change."""

    def __init__(self, node: RigNode) -> None:
        self._gripper = node.rig.gripper
        self._publisher = node.create_publisher(
            JointState, self._gripper.command, sensor_publisher_qos(node.lockstep)
        )

    def obstacle(self) -> str | None:
        """Why the gate must not arm now."""
        if self._publisher.get_subscription_count() == 0:
            return f"no gripper listens on {self._publisher.topic_name}. Start its driver"
        return None

    def send(self, command: Command) -> None:
        self._publisher.publish(_finger_message(self._gripper, command))


class GripperAction:
    """A gripper behind control_msgs' GripperCommand or ParallelGripperCommand action."""

    def __init__(self, node: RigNode, gate: Gate, halt: Callable[[str], None]) -> None:
        self._gripper = gripper = node.rig.gripper
        self._halt = halt
        self._goals = GripperGoals(gripper, gate.on_gripper_order_dropped)
        self._parallel = gripper.interface == "parallel_gripper_command"
        name = "ParallelGripperCommand" if self._parallel else "GripperCommand"
        setting = f"gripper.interface: {gripper.interface}"
        self._action = getattr(driver_types("control_msgs.action", setting, name), name)
        self._client = ActionClient(node, self._action, gripper.command)
        qos = sensor_qos(node.lockstep)
        node.create_subscription(JointState, gripper.joint_states_topic, self._on_joints, qos)

    def obstacle(self) -> str | None:
        """Why the gate must not arm now. Arming also lets a failed goal be sent again."""
        gripper = self._gripper
        if not self._client.server_is_ready():
            return (
                f"no {self._action.__name__} action is offered at {gripper.command}. "
                "Start the gripper's driver, or correct gripper.interface"
            )
        if not self._parallel and self._goals.width_m is None:
            return f"no joint '{gripper.joint}' has arrived on {gripper.joint_states_topic}"
        self._goals.retry()
        return None

    def send(self, command: Command) -> None:
        now_s = time.monotonic()
        self._halt_on(self._goals.overdue(now_s))
        if self._goals.wants(command.closed, now_s):
            answer = self._client.send_goal_async(self._goal(command))
            answer.add_done_callback(partial(self._on_answer, self._goals.number))

    def _goal(self, command: Command) -> Any:
        goal, fingers = self._action.Goal(), _finger_message(self._gripper, command)
        if self._parallel:
            goal.command = fingers
        else:
            goal.command.position, goal.command.max_effort = fingers.position[0], fingers.effort[0]
        return goal

    def _on_answer(self, number: int, answer: Future) -> None:
        if answer.result().accepted:
            answer.result().get_result_async().add_done_callback(partial(self._on_result, number))
        else:
            self._halt_on(self._goals.rejected(number))

    def _on_result(self, number: int, answer: Future) -> None:
        succeeded = answer.result().status == GoalStatus.STATUS_SUCCEEDED
        self._halt_on(self._goals.finished(number, succeeded, answer.result().result.stalled))

    def _on_joints(self, message: JointState) -> None:
        if (position := joints_of(message).get(self._gripper.joint)) is not None:
            self._goals.width_m = self._gripper.width_m(position)

    def _halt_on(self, fault: str | None) -> None:
        if fault:
            self._halt(fault)


def _finger_message(gripper: Gripper, command: Command) -> JointState:
    closed = command.closed
    positions = {} if closed is None else {gripper.joint: gripper.command_position(closed)}
    message = joints_message(positions, command.stamp_s)
    message.effort = [float(gripper.force_n)] * len(positions)
    return message


def open_gripper(
    node: RigNode, gate: Gate, halt: Callable[[str], None]
) -> GripperTopic | GripperAction:
    """The interface to the rig's gripper."""
    if node.rig.gripper.interface == "topic":
        return GripperTopic(node)
    return GripperAction(node, gate, halt)
