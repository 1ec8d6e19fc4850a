"""Makes a snapshot of what the cameras' streams have brought."""

from collections.abc import Sequence

import numpy as np

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.restore.snapshot import CameraSnapshot
from pes_models.errors import InputError
from pes_models.robot.frame import Frame
from pes_models.robot.geometry import Pose
from pes_ros.observation.frames import decode_frame
from pes_ros.observation.lenses import base_from_camera
from pes_ros.observation.rgbd import RgbdStream
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.schema import Rig

STILL_FRAMES = 5
"""The depth of a still scene is the median of so many frames."""
_WRIST_VIEW = "robot0_eye_in_hand"
_STILL_M, _STILL_RAD = 0.003, 0.02


def arm_has_moved(before: Pose, after: Pose) -> bool:
    return before.distance_m(after) > _STILL_M or before.angle_rad(after) > _STILL_RAD


def median_frame(frames: Sequence[Frame]) -> Frame:
    """The last colour, and the median depth of each pixel that most of the frames measured."""
    # A driver may have been set to another resolution meanwhile.
    alike = (frame for frame in frames if frame.color.shape == frames[-1].color.shape)
    depths = [frame.depth_mm for frame in alike if frame.depth_mm is not None]
    if not depths:
        return Frame(frames[-1].color.copy())
    ordered = np.sort(depths, axis=0)
    holes = (ordered == 0).sum(axis=0)
    middle = np.minimum((holes + len(depths)) // 2, len(depths) - 1)
    depth_mm = np.take_along_axis(ordered, middle[None], axis=0)[0] * (2 * holes < len(depths))
    return Frame(frames[-1].color.copy(), depth_mm if depth_mm.any() else None)


def stream_snapshot(stream: RgbdStream, rig: Rig, count: int = 1) -> CameraSnapshot:
    """Of the stream's last `count` pairs, or else of its colour alone."""
    camera = stream.camera
    frames = [stream.decode(pair) for pair in stream.pairs()[-count:]]
    if not (frames or stream.color.count):
        raise InputError(f"Nothing has arrived from {stream.color.name}. Start its driver.")
    try:
        frame = median_frame(frames or [Frame(decode_frame(stream.color.newest))])
        lens = stream.lens.of_frame(*frame.color.shape[:2])
    except InputError as error:
        raise InputError(f"Camera '{camera.name}': {error}") from None
    return camera_snapshot(camera, rig, frame, lens)


def camera_snapshot(camera: RigCamera, rig: Rig, frame: Frame, lens: Intrinsics) -> CameraSnapshot:
    """With the mount that the rig gives."""
    simulated_wrist = rig.simulated and (camera.sim_view or camera.name).startswith(_WRIST_VIEW)
    on_wrist = camera.mount == "wrist" or simulated_wrist
    return CameraSnapshot(*frame, lens, on_wrist, base_from_camera(camera, rig.arm.base_frame))
