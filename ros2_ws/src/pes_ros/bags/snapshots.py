"""The lenses that a bag has, and a snapshot of its cameras at an episode's start."""

from typing import Any

import numpy as np

from pes_calibration.restore.snapshot import CameraSnapshot, Snapshot
from pes_models.errors import InputError
from pes_models.robot.frame import Frame
from pes_ros.bags.rig_topics import find_topic
from pes_ros.bags.sensors import Sensors
from pes_ros.bags.storage import message_types
from pes_ros.bags.storage.bag import Bag, Topic
from pes_ros.observation.assembler import SyncedSample
from pes_ros.observation.depth import decode_depth_mm
from pes_ros.observation.frames import decode_frame
from pes_ros.observation.live_snapshot import camera_snapshot
from pes_ros.observation.rgbd import require_aligned
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.schema import Rig

_SAME_INSTANT_NS = 100_000_000


def camera_info(bag: Bag, camera: RigCamera) -> Any:
    """The camera's first CameraInfo, or None. An episode can do without."""
    try:
        topic = find_topic(bag, camera.info_topic)
        return bag.message(topic, 0) if topic and topic.kind == message_types.CAMERA_INFO else None
    except InputError:
        return None


def first_snapshot(
    bag: Bag, sensors: Sensors, rig: Rig, first: SyncedSample, remarks: list[str]
) -> Snapshot | None:
    """Of the cameras whose own lens is known, at the step `first`."""
    cameras: dict[str, CameraSnapshot] = {}
    for camera in rig.cameras:
        if camera.name in first.lenses and not (camera.look_like or camera.shifts):
            topic = sensors.cameras[camera.name]
            times_s = sensors.clock.times_s(topic) - camera.latency_s
            index = int(np.abs(times_s - first.stamp_s).argmin())
            try:
                color = decode_frame(bag.message(topic, index))
                first.lenses[camera.name].require_size(*color.shape[1::-1])
                frame = Frame(color, _depth_mm(bag, camera, topic, index, color.shape, remarks))
                cameras[camera.name] = camera_snapshot(
                    camera, rig, frame, first.lenses[camera.name]
                )
            except InputError as error:
                remarks.append(f"it gives no snapshot of '{camera.name}': {str(error).rstrip('.')}")
    return Snapshot(cameras, True, first.pose, first.gripper_width_m) if cameras else None


def _depth_mm(
    bag: Bag,
    camera: RigCamera,
    color: Topic,
    index: int,
    shape: tuple[int, ...],
    remarks: list[str],
) -> np.ndarray | None:
    """The depth that was measured with that colour message, if the bag has it."""
    if not (name := camera.aligned_depth_topic):
        return None
    try:
        topic = find_topic(bag, name) or find_topic(bag, f"{name}/compressedDepth")
        if topic is None or topic.kind not in message_types.IMAGES:
            return None
        clock = "stamp_ns" if color.stamp_ns[index] else "log_ns"
        gaps_ns = np.abs(getattr(topic, clock) - getattr(color, clock)[index])
        if gaps_ns.min() > _SAME_INSTANT_NS:
            raise InputError("none is from the episode's start")
        depth_mm = decode_depth_mm(bag.message(topic, int(gaps_ns.argmin())))
        require_aligned(depth_mm.shape, shape)
    except InputError as error:
        remarks.append(f"the depth on '{name}' is left out: {str(error).rstrip('.')}")
        return None
    return depth_mm if depth_mm.any() else None
