"""Subscriptions to the arm's pose and to tf. Every node gets its poses through these."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from pes_ros.nodes.drivers.message_types import driver_types
from pes_ros.observation.poses import POSE_TYPES, TF, PoseReader, PoseReport
from pes_ros.observation.transforms import TransformTree, is_tf_topic, static_topic
from pes_ros.rig.arm import Arm

# Many nodes share these topics, so a short queue would lose one's messages to another's.
_TF_QOS = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
_STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_LOOK_EVERY_S = 0.05
# Without arm.tool_frame the tool is the end of the tree, so all of the tree must be known first.
_WHOLE_TREE_S = 1.0


class PoseSource:
    """Calls `receive` with each pose on `arm.pose_topic`, whose type is asked of its publisher.

    The simulator's type is known, so with `simulated` not even its first message is missed.
    """

    def __init__(
        self,
        node: Node,
        arm: Arm,
        receive: Callable[[PoseReport], object],
        qos: QoSProfile,
        simulated: bool = False,
    ) -> None:
        self.reader = PoseReader(arm)
        self._node, self._arm, self._receive, self._qos = node, arm, receive, qos
        self._wrong_type: str | None = None
        self._tree_known_s = math.inf
        self._made = ExitStack()
        if simulated:
            self._subscribe(POSE_TYPES[0])
        elif is_tf_topic(arm.pose_topic):
            self._subscribe(TF)
        else:
            self._timer = node.create_timer(_LOOK_EVERY_S, self._look_for_publisher)
            self._made.callback(node.destroy_timer, self._timer)

    def close(self) -> None:
        """Stop listening, while the node goes on."""
        self._made.close()

    @property
    def problem(self) -> str | None:
        """Why no poses come although the topic is published, with the remedy."""
        problem = self._wrong_type or self.reader.problem
        return problem and f"the robot state on {self._arm.pose_topic} cannot be used: {problem}"

    def _look_for_publisher(self) -> None:
        topic = self._node.resolve_topic_name(self._arm.pose_topic)
        kinds = [one.topic_type for one in self._node.get_publishers_info_by_topic(topic)]
        if kind := next((kind for kind in POSE_TYPES if kind in kinds), None):
            self._timer.cancel()
            self._wrong_type = None
            self._subscribe(kind)
        elif kinds:
            self._wrong_type = f"a {kinds[0]} is no pose. Correct arm.pose_topic"

    def _subscribe(self, kind: str) -> None:
        node, topic, message_type = self._node, self._arm.pose_topic, _message_type(kind)

        def listen(*how: Any) -> None:
            subscription = node.create_subscription(message_type, *how)
            self._made.callback(node.destroy_subscription, subscription)

        if kind != TF:
            listen(topic, self._on_message, self._qos)
            return
        add_static = partial(self.reader.tree.add, static=True)
        listen(static_topic(topic), add_static, _STATIC_QOS)
        listen(topic, self._on_transforms, _TF_QOS)

    def _on_transforms(self, message: Any) -> None:
        now_s = time.monotonic()
        self._tree_known_s = min(self._tree_known_s, now_s + _WHOLE_TREE_S)
        if self._arm.tool_frame or now_s >= self._tree_known_s:
            self._on_message(message)
        else:
            self.reader.tree.add(message)

    def _on_message(self, message: Any) -> None:
        for report in self.reader.read(message, time.time()):
            self._receive(report)


def listen_to_tf(node: Node, arm: Arm) -> TransformTree:
    """A tree that follows tf from now on. Raises InputError where tf2_msgs is not installed."""
    tree, message_type = TransformTree(), _message_type(TF, "look-up of its frames")
    topic = arm.pose_topic if is_tf_topic(arm.pose_topic) else "/tf"
    add_static = partial(tree.add, static=True)
    node.create_subscription(message_type, static_topic(topic), add_static, _STATIC_QOS)
    node.create_subscription(message_type, topic, lambda message: tree.add(message), _TF_QOS)
    return tree


def _message_type(kind: str, setting: str = "arm.pose_topic") -> type:
    package, _, name = kind.split("/")
    return getattr(driver_types(f"{package}.msg", setting), name)
