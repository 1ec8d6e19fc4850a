"""The restore node: publishes moved cameras' old views, for any policy that reads image topics."""

import math
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

from sensor_msgs.msg import CameraInfo, Image

from pes_calibration.drift.watch import LOOK_PERIOD_S
from pes_calibration.restore.restoration_file import read_restoration
from pes_models.errors import InputError
from pes_ros.nodes.base import messages
from pes_ros.nodes.base.node import ERROR, OK, WARN, RigNode
from pes_ros.nodes.base.qos import sensor_publisher_qos
from pes_ros.nodes.base.rgbd_feed import RgbdFeed
from pes_ros.observation.restored import RestoredCameras, on_rig
from pes_ros.observation.rgbd import Pair
from pes_ros.rig.camera import RigCamera
from pes_ros.sessions.restoring.place_watch import PlaceWatch
from pes_ros.timer import PeriodicTimer

_POLL_S = 0.05
_REMEDY = "If so, run `pes snapshot` and `pes relocate` again"


class RestoreNode(RigNode):
    """It reads only the rig's cameras. A view that cannot be trusted is not published."""

    def __init__(self) -> None:
        super().__init__("restore")
        file = Path(self.setting("restoration", "", "A file of `pes relocate`.")).expanduser()
        watched = self.setting("monitor", True, "Stop publishing if a camera moves or freezes.")
        restoration = on_rig(read_restoration(file), self.rig)
        if not restoration.moved:
            raise InputError(f"{file} restores no camera of this rig. Check the cameras' names.")
        helpers = restoration.new.cameras
        restored = RestoredCameras(restoration, self.rig, restoration.moved, helpers, whole=True)
        self._inputs, self._look_timer = restored.inputs, PeriodicTimer(LOOK_PERIOD_S)
        self._watches = {
            camera.name: PlaceWatch(restoration, camera, self.rig)
            for camera in self.rig.cameras
            if watched and camera.name in restored.inputs
        }
        self._views = [
            _RestoredView(self, camera, restored, self._watches.get(camera.name))
            for camera in self.rig.cameras
            if camera.name in restoration.moved
        ]
        self._feed = RgbdFeed(self, restored.inputs.values(), self.now, self.lockstep)

    def poll(self) -> float:
        self._look()
        astray = [name for name, watch in self._watches.items() if not watch.may_help]
        for view in self._views:
            view.publish_newest(without=astray)
        if problems := [view.problem for view in self._views if view.problem]:
            # A driver that is still starting is no error.
            level = ERROR if any(view.frames for view in self._views) else WARN
            self.report(level, "; ".join(problems))
        elif frozen := [name for name, watch in self._watches.items() if watch.is_frozen]:
            self.report(WARN, _frozen(frozen[0]))
        elif doubted := [name for name, watch in self._watches.items() if watch.seems_moved]:
            self.report(WARN, f"{', '.join(doubted)} may have moved again. {_REMEDY}")
        else:
            self.report(OK, f"Publishing {', '.join(view.topic for view in self._views)}")
        return _POLL_S

    def measurements(self) -> dict[str, Any]:
        return {f"{view.name}.frames": view.frames for view in self._views}

    def _look(self) -> None:
        due = self._look_timer.due()
        for name, watch in self._watches.items():
            if pairs := self._inputs[name].pairs():
                watch.look(pairs[-1], due)


class _RestoredView:
    def __init__(
        self, node: RigNode, camera: RigCamera, restored: RestoredCameras, watch: PlaceWatch | None
    ) -> None:
        self.name, self.topic = camera.name, f"restored/{camera.ros_name}/image_raw"
        self.frames = 0
        self.problem: str | None = None
        self._restored, self._frame_id = restored, f"{camera.ros_name}_restored"
        self._silent_after_s = math.inf if node.lockstep else node.rig.timeouts.camera_s
        self._stamp_s, self._new_pair_s = math.nan, -math.inf
        self._watch = watch
        qos = sensor_publisher_qos(node.lockstep)
        self._info = messages.lens_message(restored.old[camera.name].lens)
        self._images = node.create_publisher(Image, self.topic, qos)
        self._infos = node.create_publisher(
            CameraInfo, f"restored/{camera.ros_name}/camera_info", qos
        )

    def publish_newest(self, without: Collection[str]) -> None:
        """Each pair is published once, and one that a newer has overtaken never."""
        stream = self._restored.inputs[self.name]
        pair = next(reversed(stream.pairs()), None)
        if pair and pair.stamp_s != self._stamp_s:
            self._stamp_s = pair.stamp_s
            try:
                self._publish(pair, without)
                self.problem = None
            except InputError as error:
                self.problem = str(error)
            self._new_pair_s = time.monotonic()
        elif pair is None or time.monotonic() - self._new_pair_s > self._silent_after_s:
            quiet = min(stream.streams, key=lambda one: one.received_s)
            self.problem = f"no new frame of one instant has come from {quiet.name}"

    def _publish(self, pair: Pair, without: Collection[str]) -> None:
        if self._watch and self._watch.seems_moved and self._watch.is_sure:
            raise InputError(f"Camera '{self.name}' is covered, or has moved again. {_REMEDY}")
        if self._watch and self._watch.is_frozen:
            raise InputError(_frozen(self.name))
        if self._watch and not self._watch.is_live:
            raise InputError(f"Waiting for the picture of camera '{self.name}' to change")
        frame = self._restored.frame(self.name, pair, without)
        image = messages.image_message(frame, 0.0, self._frame_id)
        image.header.stamp = pair.color.header.stamp
        self._info.header = image.header
        self._images.publish(image)
        self._infos.publish(self._info)
        self.frames += 1


def _frozen(camera: str) -> str:
    return (
        f"Camera '{camera}' is frozen: its picture repeats exactly. Restart its driver. For a "
        "camera without noise, give monitor:=false"
    )


NODE = RestoreNode
