"""A scripted demonstration as the messages that a robot would send, and bags of them.

rclpy serialises the messages, and the `mcap` or `rosbags` package writes the files.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import yaml
from mcap.writer import Writer as McapWriter
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from pes_models.dataset.episode import Episode
from pes_models.exchange.importer import ImportOptions
from pes_models.robot.geometry import Pose
from pes_ros.bags.reader import BAG_IMPORTER
from pes_ros.bags.storage.message_types import typestore
from pes_ros.nodes.base.messages import image_message, joints_message, pose_message
from tests.support.graph.rigs import STAND_IN

START_S = 1_750_000_000.0
FRONT, SIDE = "/front/image_raw", "/side/image_raw"
POSE, TARGET = "/arm/current_pose", "/arm/target_pose"
JOINTS, GRIPPER = "/joint_states", "/gripper/command"
CLOSES_AT_S = 0.5


@dataclass(frozen=True)
class Sent:
    topic: str
    arrival_s: float
    message: Any

    @property
    def data(self):
        if not hasattr(self.message, "transforms"):
            return serialize_message(self.message)
        # The wheels lack tf2_msgs, so rosbags packs the transforms that rclpy has serialised.
        store, one = typestore(), "geometry_msgs/msg/TransformStamped"
        parts = [store.deserialize_cdr(serialize_message(x), one) for x in self.message.transforms]
        return bytes(store.serialize_cdr(store.types[self.kind](parts), self.kind))

    @property
    def kind(self):
        if hasattr(self.message, "transforms"):
            return "tf2_msgs/msg/TFMessage"
        return f"{type(self.message).__module__.split('.')[0]}/msg/{type(self.message).__name__}"

    @property
    def arrival_ns(self):
        return round(START_S) * 10**9 + round((self.arrival_s - START_S) * 1e9)


def tool_at(time_s, seed=0):
    """It moves at 0.1 m/s along x, and turns at 0.4 rad/s about z."""
    start = Pose.from_array([0.4, 0.01 * seed, 0.3, 1, 0, 0, 0])
    return start.moved([0.1 * time_s, 0, 0], [0, 0, 0.4 * time_s])


def width_at(time_s):
    return float(np.clip(0.08 - 0.2 * (time_s - CLOSES_AT_S), 0.05, 0.08))


def frame(topic, number):
    """Its central square is the rig's 32 pixels, so resizing leaves it as it is."""
    return np.random.default_rng([len(topic), number]).integers(0, 256, (32, 48, 3), np.uint8)


def demonstration(seconds=1.0, seed=0, camera_hz=20, state_hz=20, start_s=START_S):
    """Each target is the pose that the arm reaches 50 ms later."""
    sent = []

    def send(topic, time_s, make, *values):
        stamp_s = start_s + time_s
        sent.append(Sent(topic, stamp_s, make(*values, stamp_s, "base_link")))

    for time_s in np.arange(round(seconds * state_hz)) / state_hz:
        send(POSE, time_s, pose_message, tool_at(time_s, seed))
        send(JOINTS, time_s, joints_message, {"elbow": time_s, "gripper_width": width_at(time_s)})
    for number, time_s in enumerate(np.arange(round(seconds * camera_hz)) / camera_hz):
        for topic in (FRONT, SIDE):
            send(topic, time_s, image_message, frame(topic, number))
    for time_s in np.arange(round(seconds * 20)) / 20:
        send(TARGET, time_s, pose_message, tool_at(time_s + 0.05, seed))
        send(GRIPPER, time_s, joints_message, {"gripper_width": 0.08 * (time_s < CLOSES_AT_S)})
    return in_order(sent)


def in_order(sent):
    return sorted(sent, key=lambda one: one.arrival_s)


def on(topic, sent):
    return [one.message for one in sent if one.topic == topic]


def changed(sent, topic, change):
    return [
        replace(one, message=change(one.message)) if one.topic == topic else one for one in sent
    ]


def without(sent, topic, from_s=-np.inf, until_s=np.inf):
    gone = (START_S + from_s, START_S + until_s)
    return [one for one in sent if not (one.topic == topic and gone[0] < one.arrival_s < gone[1])]


def delayed(sent, delays_s):
    """`delays_s` are by topic."""
    late = [replace(one, arrival_s=one.arrival_s + delays_s.get(one.topic, 0)) for one in sent]
    return in_order(late)


def write_bag(path, sent, storage="MCAP", compression="NONE"):
    """A folder with its metadata.yaml."""
    writer = Writer(path, version=9, storage_plugin=StoragePlugin[storage])
    writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with writer:
        kinds = {one.topic: one.kind for one in sent}
        topics = {
            one: writer.add_connection(one, kinds[one], typestore=typestore()) for one in kinds
        }
        for one in sent:
            writer.write(topics[one.topic], one.arrival_ns, one.data)
    return path


def write_mcap(path, sent, **options):
    """A lone file, with small chunks."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        writer, channels = McapWriter(file, chunk_size=20_000, **options), {}
        writer.start("ros2")
        for one in sent:
            if one.topic not in channels:
                schema = writer.register_schema(one.kind, "ros2msg", b"")
                channels[one.topic] = writer.register_channel(one.topic, "cdr", schema)
            writer.add_message(channels[one.topic], one.arrival_ns, one.data, one.arrival_ns)
        writer.finish()
    return path


def write_rig(folder, **changes):
    path = folder / "rig.yaml"
    path.write_text(yaml.safe_dump(STAND_IN | changes))
    return path


def read(path, rig=None, **options):
    """What the bags there give, be it episodes or reports of damage, and the notes as one text."""
    assert BAG_IMPORTER.recognises(path)
    source = BAG_IMPORTER.open(path, ImportOptions(rig=rig, **options))
    results = list(source.episodes)
    assert len(results) == source.count
    return results, "\n".join(source.notes)


def episode_of(path, rig=None, **options):
    (episode,), _ = read(path, rig, **options)
    assert isinstance(episode, Episode), str(episode)
    return episode


def assert_same(found, expected, ids=True):
    assert isinstance(found, Episode), str(found)
    assert not ids or found.id == expected.id
    for name in ("setup", "success", "scene"):
        assert getattr(found, name) == getattr(expected, name)
    np.testing.assert_equal(*(one.replay and vars(one.replay) for one in (found, expected)))
    found_arrays, expected_arrays = _arrays(found), _arrays(expected)
    assert found_arrays.keys() == expected_arrays.keys()
    for name, values in expected_arrays.items():
        np.testing.assert_array_equal(found_arrays[name], values, err_msg=name, strict=True)


def _arrays(episode):
    names = ("stamps_s", "pose", "gripper_width_m", "target", "action")
    return {name: getattr(episode, name) for name in names} | {**episode.images, **episode.extras}
