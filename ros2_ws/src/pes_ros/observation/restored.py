"""Redraws moved cameras' old views from their live colour and depth."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.restore.location import ViewLost
from pes_calibration.restore.redraw.optics import Size, resized
from pes_calibration.restore.restoration import Restoration
from pes_calibration.restore.snapshot import CameraSnapshot
from pes_models.errors import InputError
from pes_models.foreign.framing import Framing
from pes_models.robot.frame import Frame
from pes_ros.observation.rgbd import Pair, RgbdStream
from pes_ros.observation.stream import Stream
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.schema import Rig

# Cameras are not synchronised, and a helper's depth is not waited for.
_HELPER_PERIODS = 1.5


def on_rig(restoration: Restoration, rig: Rig) -> Restoration:
    """With the rig's name for each camera, old and new. Those that it lacks are left out."""
    former = {present: old for old, present in restoration.pairs.items()}
    names: dict[str, str] = {}
    for by_old_name in (False, True):
        for present in restoration.new.cameras:
            wanted = former.get(present) if by_old_name else present
            for camera in rig.cameras:
                free = present not in names and camera.name not in names.values()
                if free and wanted in (camera.name, camera.sim_view or "", camera.stands_in_for):
                    names[present] = camera.name
    kept = {old: names[present] for old, present in restoration.pairs.items() if present in names}
    locations = {}
    for old, name in kept.items():
        others = restoration.locations[old].old_from_others
        others = {names[other]: pose for other, pose in others.items() if other in names}
        locations[name] = replace(restoration.locations[old], old_from_others=others)
    before, after = restoration.old, restoration.new
    return Restoration(
        replace(before, cameras={name: before.cameras[old] for old, name in kept.items()}),
        replace(after, cameras={name: after.cameras[new] for new, name in names.items()}),
        {name: name for name in locations},
        locations,
    )


class RestoredCameras:
    """Restores `cameras`, with what `helpers` see too. `restoration` has been through `on_rig`.

    Frames have the least size that fills the policy's image, or with `whole` the old size. A
    foreign policy takes its images by `framings`, which are by camera.

    Attributes:
        inputs: The streams to fill, by camera.
    """

    def __init__(
        self,
        restoration: Restoration,
        rig: Rig,
        cameras: Collection[str],
        helpers: Collection[str],
        whole: bool = False,
        framings: Mapping[str, Framing] | None = None,
    ) -> None:
        self._framings = framings or {}
        self._rig, self._new = rig, restoration.new
        self.old: dict[str, CameraSnapshot] = {one: restoration.old.cameras[one] for one in cameras}
        known, self._restorers = {camera.name: camera for camera in rig.cameras}, {}
        rows: dict[str, int] = {}
        with_depth: set[str] = set()
        for name in cameras:
            location = restoration.locations[name]
            others = {one: at for one, at in location.old_from_others.items() if one in helpers}
            locations = restoration.locations | {name: replace(location, old_from_others=others)}
            lens, framing = self.old[name].lens, self._framings.get(name)
            size = None if whole else _least_size(known[name], lens, framing)
            self._restorers[name] = replace(restoration, locations=locations).restorer(name, size)
            for one, working in self._restorers[name].working_sizes.items():
                rows[one] = max(rows.get(one, 0), working[0])
                with_depth |= {one} if location.method == "depth" else set()
        self.inputs = {
            name: RgbdStream(rig.detailed(known[name], least), rig, name in with_depth)
            for name, least in rows.items()
        }
        for name in with_depth & set(cameras):
            if self.inputs[name].depth is None:
                raise InputError(
                    f"Restoring camera '{name}' needs its depth. Give it a depth_topic in the rig."
                )

    @property
    def required(self) -> list[Stream[Any]]:
        """A helper may fall silent, except in a simulator, whose runs must repeat."""
        names = self.inputs if self._rig.simulated else self._restorers
        return [stream for name in names for stream in self.inputs[name].streams]

    def pair(self, name: str, stamp_s: float) -> Pair:
        """The camera's colour and depth of one instant, near enough to `stamp_s` to be live."""
        own = self.inputs[name]
        if pair := own.nearest(stamp_s, self._rig.timeouts.camera_s):
            return pair
        raise InputError(
            f"{own.streams[-1].name} has no fresh frame that is stamped like one of its colour. "
            "Make its driver synchronise the two"
        )

    def frame(self, name: str, pair: Pair, without: Collection[str] = ()) -> np.ndarray:
        """The old camera's RGB frame, `without` those helpers. Raises InputError if it is lost."""
        restorer, frames = self._restorers[name], {}
        for one, size in restorer.working_sizes.items():
            stream = self.inputs[one]
            within_s = _HELPER_PERIODS * stream.color.period_s + 1e-4
            own = pair if one == name else stream.nearest(pair.stamp_s, within_s)
            if own is None or (one != name and one in without):
                continue
            frame = stream.decode(own)
            if not stream.depth_is_frozen(own.stamp_s, frame):
                frames[one] = self._as_located(one, frame, size)
            elif one == name:
                raise InputError(
                    f"{stream.streams[-1].name} is frozen: the colour changes, but the depth does "
                    "not. Restart its driver"
                )
        try:
            restored = restorer(frames)
        except ViewLost as lost:
            raise InputError(str(lost).rstrip(".")) from None
        if name not in self._framings or not self._framings[name].crop:
            return restored
        # A crop is given in the camera's own pixels.
        lens = self.old[name].lens
        return cv2.resize(
            restored, (lens.width, lens.height), interpolation=cv2.INTER_NEAREST_EXACT
        )

    def _as_located(self, name: str, frame: Frame, working: Size) -> Frame:
        """The simulator draws a frame at about the size at which it is used."""
        lens, (height, width) = self._new.cameras[name].lens, frame.color.shape[:2]
        alike = height * lens.width == width * lens.height
        if not (self._rig.simulated and alike) or height in (lens.height, working[0]):
            return frame
        depth_mm = frame.depth_mm
        if depth_mm is not None:
            depth_mm = cv2.resize(depth_mm, working[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return Frame(resized(frame.color, working), depth_mm)


def _least_size(camera: RigCamera, lens: Intrinsics, framing: Framing | None) -> Size | None:
    if camera.look_like:
        return None
    least = camera.input.least_frame(lens.height, lens.width)
    return max(least, framing.least_frame(lens.height, lens.width)) if framing else least
