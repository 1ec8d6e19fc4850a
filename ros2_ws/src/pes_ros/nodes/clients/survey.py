"""Listens to a rig's topics for `pes doctor`. It publishes to none of them, and changes nothing."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import WrenchStamped
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image, JointState

from pes_ros.doctor.survey import Endpoint, MessageLog, Survey, feedback_topic
from pes_ros.nodes.base.messages import joints_of, stamp_of
from pes_ros.nodes.base.pose_source import PoseSource
from pes_ros.nodes.base.rgbd_feed import depth_type
from pes_ros.nodes.clients.remote import Remote
from pes_ros.nodes.drivers.controller_probe import ask_about_controller
from pes_ros.observation.poses import PoseReport
from pes_ros.rig.schema import Rig

_DISCOVERY_S = 3.0
# Best effort hears every publisher. The queue is deep so that our own delays make no gaps.
_QOS = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)


def take_survey(remote: Remote, rig: Rig, seconds: float) -> Survey:
    """Listen to the rig's topics for `seconds`."""
    node, arm, gripper = remote.node, rig.arm, rig.gripper
    survey = Survey(joints={arm.joint_states_topic: {}, gripper.joint_states_topic: {}})
    sensors = _sensors(rig)

    def hear(topic: str, content: Callable[[Any], Any], message: Any) -> None:
        times = (stamp_of(message), time.time())
        survey.heard[topic].add(*times, content(message))
        if isinstance(message, JointState):
            for name, position in joints_of(message).items():
                survey.joints[topic].setdefault(name, MessageLog()).add(*times, position)

    def hear_pose(report: PoseReport) -> None:
        survey.heard[arm.pose_topic].add(report.stamp_s, time.time(), report[:2])

    survey.heard[arm.pose_topic] = MessageLog()
    poses = PoseSource(node, arm, hear_pose, _QOS)
    for topic, (kind, content) in sensors.items():
        survey.heard[topic] = MessageLog()
        node.create_subscription(kind, topic, partial(hear, topic, content), _QOS)
    depths = {camera.aligned_depth_topic for camera in rig.cameras}
    needed = [heard for topic, heard in survey.heard.items() if topic not in depths]
    remote.wait(lambda: all(heard.stamps_s for heard in needed), _DISCOVERY_S)
    remote.wait(lambda: False, seconds)
    if not rig.simulated:
        survey.controller, survey.link_pose = ask_about_controller(remote, rig)
    if poses.problem:
        survey.problems[arm.pose_topic] = poses.problem

    commands = (arm.target_topic, gripper.command, feedback_topic(gripper.command))
    for topic in (*survey.heard, *commands, rig.teleop.topic):
        name = node.resolve_topic_name(topic)
        survey.publishers[topic] = [*map(_endpoint, node.get_publishers_info_by_topic(name))]
        survey.subscribers[topic] = [*map(_endpoint, node.get_subscriptions_info_by_topic(name))]
    for name, _ in node.get_topic_names_and_types():
        survey.topics[name] = [one.topic_type for one in node.get_publishers_info_by_topic(name)]
    survey.lockstep = rig.simulated and bool(survey.topics.get("/clock"))
    return survey


def _sensors(rig: Rig) -> dict[str, tuple[type, Callable[[Any], Any]]]:
    """Each topic's type, and what to keep of a message."""
    arm = rig.arm
    sensors: dict[str, tuple[type, Callable[[Any], Any]]] = {
        camera.image_topic: (CompressedImage if camera.is_compressed else Image, lambda m: m)
        for camera in rig.cameras
    }
    for topic in filter(None, (camera.aligned_depth_topic for camera in rig.cameras)):
        sensors.setdefault(topic, (depth_type(topic), lambda message: message))
    for topic in (
        rig.gripper.joint_states_topic,
        *([arm.joint_states_topic] if arm.joints else []),
    ):
        sensors[topic] = (JointState, lambda _: None)
    if arm.wrench_topic:
        sensors[arm.wrench_topic] = (WrenchStamped, _load)
    return sensors


def _load(message: WrenchStamped) -> tuple[float, ...]:
    return tuple(math.hypot(v.x, v.y, v.z) for v in (message.wrench.force, message.wrench.torque))


def _endpoint(endpoint: Any) -> Endpoint:
    qos = endpoint.qos_profile
    return Endpoint(
        node=f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}",
        kind=endpoint.topic_type,
        reliable=qos.reliability == ReliabilityPolicy.RELIABLE,
        latched=qos.durability == DurabilityPolicy.TRANSIENT_LOCAL,
    )
