"""Writes a dataset as one MCAP bag for each episode."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Final

import numpy as np

from pes_models.dataset.episode import Episode
from pes_models.dataset.folder import Dataset
from pes_models.exchange import sidecar
from pes_models.extras import require_extra
from pes_models.files.output_kinds import OutputKind, any_content, holds
from pes_models.progress import Progress
from pes_ros.bags import export_topics
from pes_ros.bags.storage import message_types

_FRAME = "base_link"
_ACTION_NAMES = ("x", "y", "z", "rx", "ry", "rz", "gripper")
# Version 9 writes its QoS in a form that releases before Jazzy refuse.
_BAG_VERSION: Final = 8
_LAST_STAMP_S = 2**31 - 1

KIND = OutputKind(
    "an export of bags",
    holds("episode_000000/episode_000000.mcap"),
    {r"episode_\d{6,}/(episode_\d{6,}\.mcap|metadata\.yaml)": any_content},
)


def write(dataset: Dataset, path: Path, progress: Progress) -> None:
    """Make the folder `path`. Bags are named by number, and never after anything in the dataset."""
    require_extra("bags", "Writing a bag", "rosbags")
    progress("Exporting", 0, len(dataset.episodes))
    for number, episode in enumerate(dataset.episodes):
        _write_bag(episode, path / f"episode_{number:06d}")
        progress("Exporting", number + 1, len(dataset.episodes))


def _write_bag(episode: Episode, path: Path) -> None:
    from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

    store, connections = message_types.typestore(), {}
    writer = Writer(path, version=_BAG_VERSION, storage_plugin=StoragePlugin.MCAP)
    writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    with writer:
        for topic, time_ns, message in _messages(episode):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], time_ns, store.serialize_cdr(message, kind))


def _messages(episode: Episode) -> Iterator[tuple[str, int, Any]]:
    times_ns = _times_ns(episode.stamps_s)
    topics = export_topics.image_topics(episode.setup)
    images = {topic: episode.images[name] for name, topic in topics.items()}
    content = np.frombuffer(sidecar.pack(episode), np.uint8)
    no_layout = _new("std_msgs/msg/MultiArrayLayout", [], 0)
    yield export_topics.SIDECAR, times_ns[0], _new(message_types.BYTES, no_layout, content)
    for step, time_ns in enumerate(times_ns):
        stamp = _new("builtin_interfaces/msg/Time", *divmod(time_ns, 10**9))
        header = _new("std_msgs/msg/Header", stamp, _FRAME)
        for topic, frames in images.items():
            camera = _new("std_msgs/msg/Header", stamp, topic.split("/")[-2])
            yield topic, time_ns, _image(camera, frames[step])
        width = {"gripper_width": episode.gripper_width_m[step]}
        action = dict(zip(_ACTION_NAMES, episode.action[step], strict=True))
        yield export_topics.POSE, time_ns, _pose(header, episode.pose[step])
        yield export_topics.GRIPPER, time_ns, _joints(header, width)
        yield export_topics.TARGET, time_ns, _pose(header, episode.target[step])
        yield export_topics.ACTION, time_ns, _joints(header, action)


def _times_ns(stamps_s: np.ndarray) -> list[int]:
    """Rising, and within what a ROS stamp can hold, so that every reader keeps the steps' order."""
    stamps_s = stamps_s.astype(np.float64)
    if stamps_s.min() < 0 or stamps_s.max() > _LAST_STAMP_S:
        stamps_s = np.minimum(stamps_s - stamps_s.min(), _LAST_STAMP_S)
    fractions_s, seconds = np.modf(stamps_s)
    times_ns = seconds.astype(np.int64) * 10**9 + (fractions_s * 1e9).round().astype(np.int64)
    steps = np.arange(len(times_ns))
    return (np.maximum.accumulate(times_ns - steps) + steps).tolist()


def _new(kind: str, *fields: Any) -> Any:
    return message_types.typestore().types[kind](*fields)


def _image(header: Any, rgb: np.ndarray) -> Any:
    height, width, _ = rgb.shape
    return _new(message_types.IMAGE, header, height, width, "rgb8", 0, 3 * width, rgb.reshape(-1))


def _pose(header: Any, values: np.ndarray) -> Any:
    point = _new("geometry_msgs/msg/Point", *values[:3].tolist())
    turn = _new("geometry_msgs/msg/Quaternion", *values[3:].tolist())
    return _new(message_types.POSE, header, _new("geometry_msgs/msg/Pose", point, turn))


def _joints(header: Any, values: Mapping[str, float]) -> Any:
    positions, nothing = np.array(list(values.values()), np.float64), np.empty(0)
    return _new(message_types.JOINTS, header, list(values), positions, nothing, nothing)
