"""Opens what a rig's camera names."""

from pes_models.errors import InputError
from pes_ros.realsense.live import LiveCamera
from pes_ros.realsense.playback import Playback
from pes_ros.rig.camera import RigCamera


def open_source(camera: RigCamera) -> LiveCamera | Playback:
    """The live camera or the recording that a rig's camera names."""
    if camera.serial:
        return LiveCamera(camera)
    if camera.file:
        return Playback(camera)
    raise InputError(f"Camera '{camera.name}' is not a RealSense. Give it a serial or a file.")
