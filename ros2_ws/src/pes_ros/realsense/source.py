"""Opens what a rig's camera names."""

import time
from contextlib import closing

from pes_calibration.intrinsics import read_intrinsics
from pes_calibration.restore.snapshot import CameraSnapshot
from pes_models.errors import InputError
from pes_models.robot.frame import Frame
from pes_ros.observation.live_snapshot import STILL_FRAMES, camera_snapshot, median_frame
from pes_ros.realsense.live import LiveCamera
from pes_ros.realsense.playback import Playback
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.schema import Rig

# Depth's own exposure takes a moment to settle.
_WARM_UP_S = 1.0
_PATIENCE_S = 15.0


def open_source(camera: RigCamera) -> LiveCamera | Playback:
    """The live camera or the recording that a rig's camera names."""
    if camera.serial:
        return LiveCamera(camera)
    if camera.file:
        return Playback(camera)
    raise InputError(f"Camera '{camera.name}' is not a RealSense. Give it a serial or a file.")


def direct_snapshot(camera: RigCamera, rig: Rig) -> CameraSnapshot:
    """Opens the camera for a moment. Its node must not be running."""
    frames: list[Frame] = []
    with closing(open_source(camera)) as source:
        rgb, began_s = None, time.monotonic()
        while len(frames) < STILL_FRAMES and time.monotonic() < began_s + _PATIENCE_S:
            if frame := source.read(0.1):
                rgb = frame.rgb.copy()
            elif not source.is_open and source.fault and "not connected" in source.fault:
                break
            if rgb is None or (camera.serial and time.monotonic() < began_s + _WARM_UP_S):
                continue
            if not source.has_depth:
                break
            if depth := source.read_depth():
                frames.append(Frame(rgb, depth.depth_mm))
    if rgb is None:
        raise InputError(f"Camera '{camera.name}' {source.fault}.")
    if source.has_depth and not frames:
        raise InputError(
            f"Camera '{camera.name}' gives no depth. Plug it in again, or set `depth: false`."
        )
    file = camera.intrinsics
    if (lens := read_intrinsics(file, camera.image_topic) if file else source.lens) is None:
        raise InputError(f"Camera '{camera.name}' does not tell its lens. Give it `intrinsics`.")
    lens.require_size(camera.width, camera.height)
    return camera_snapshot(camera, rig, median_frame(frames or [Frame(rgb)]), lens)
