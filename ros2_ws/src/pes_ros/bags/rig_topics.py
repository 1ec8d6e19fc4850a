"""Finds a rig's topics in a bag."""

from dataclasses import dataclass

from pes_models.errors import suggestion
from pes_models.exchange.importer import FieldError
from pes_ros.bags.storage import message_types
from pes_ros.bags.storage.bag import Bag, Topic
from pes_ros.rig.schema import Rig


@dataclass(frozen=True)
class SensorTopics:
    """The topics of a rig's sensors.

    `cameras` are by name. `joints` is None where the rig names no joints.
    """

    cameras: dict[str, Topic]
    pose: Topic
    gripper: Topic
    joints: Topic | None


def sensor_topics(bag: Bag, rig: Rig, needed_cameras: list[str]) -> SensorTopics:
    """Find the rig's sensor topics. A camera that is not needed may be missing."""
    cameras = {}
    for camera in rig.cameras:
        raw = camera.raw_topic
        # Labs often record only the compressed twin of the topic that they use live.
        names = (camera.image_topic, f"{raw}/compressed", raw, f"{raw}/zstd")
        name = next((name for name in names if find_topic(bag, name)), None)
        if name or camera.name in needed_cameras:
            key = f"the topic of camera '{camera.name}'"
            cameras[camera.name] = _require(bag, name or names[0], key, message_types.IMAGES)
    arm, gripper = rig.arm, rig.gripper
    pose = _require(bag, arm.pose_topic, "arm.pose_topic", message_types.POSES, arm.target_topic)
    gripper_states = _require(
        bag, gripper.joint_states_topic, "gripper.joint_states_topic", (message_types.JOINTS,)
    )
    joints = None
    if arm.joints:
        joints = _require(
            bag, arm.joint_states_topic, "arm.joint_states_topic", (message_types.JOINTS,)
        )
    return SensorTopics(cameras, pose, gripper_states, joints)


def find_topic(bag: Bag, name: str) -> Topic | None:
    """The topic of this name. A relative name is found in whichever namespace the nodes ran."""
    whole = f"/{name.lstrip('/')}"
    if exact := [one for one in (whole, whole[1:]) if one in bag.topics]:
        return bag.topics[exact[0]]
    found = [one for one in bag.topics if one.endswith(whole) and not name.startswith("/")]
    if len(found) > 1:
        problem = f"may mean {' or '.join(sorted(found))}. Write the whole name in the rig"
        raise FieldError(name, problem)
    return bag.topics[found[0]] if found else None


def _require(bag: Bag, name: str, key: str, usable: tuple[str, ...], commands: str = "") -> Topic:
    """The topic `commands` has the right type, but is never offered as a measurement."""
    topic = find_topic(bag, name)
    if topic is not None and topic.kind in usable:
        return topic
    problem = "has no messages" if topic is None else f"is a {topic.kind}, not a {usable[0]}"
    unfit = ("/tf_static", f"/{commands.lstrip('/')}")
    names = (one.name for one in bag.topics.values() if one.kind in usable)
    choices = sorted(name for name in names if not name.endswith(unfit))
    if not choices:
        raise FieldError(
            name, f"{problem}, and the bag has no {usable[0]} to take instead. Record {key}"
        )
    raise FieldError(name, f"{problem}. Set {key} in the rig. {suggestion(name, choices)[:-1]}")
