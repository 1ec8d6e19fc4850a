"""Whether a camera is live, and where a restoration has it, with no policy or arm to go by."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from pes_calibration.drift.watch import SlotWatch
from pes_calibration.restore.location import Location
from pes_calibration.restore.restoration import Restoration
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_ros.observation.depth import decode_depth_mm
from pes_ros.observation.frames import decode_frame
from pes_ros.observation.preprocessor import ImagePreprocessor
from pes_ros.observation.rgbd import Pair
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.schema import Rig
from pes_ros.sessions.restoring.fit import view_at_relocation
from pes_ros.sessions.restoring.pulse import Pulse

_ASTRAY = ("moved", "covered")


class PlaceWatch:
    """For a restored camera, or one that helps. `restoration` has been through `on_rig`.

    Attributes:
        is_sure: Without depth, the arm cannot be told from the scenery, and may pass for a move.
    """

    def __init__(self, restoration: Restoration, camera: RigCamera, rig: Rig) -> None:
        name = camera.name
        # A simulator's picture repeats whenever nothing moves.
        self._pulse = None if rig.simulated else Pulse(rig.timeouts.camera_s)
        self.is_sure = restoration.new.cameras[name].depth_mm is not None
        if name not in restoration.pairs:
            # A helper that was added since has no old view.
            alone: dict[str, Any] = {"pairs": {name: name}, "locations": {name: Location(None)}}
            restoration = replace(restoration, old=restoration.new, **alone)
        # The policy's crop is not known here, so the central square is watched.
        framing = camera.changed(crop=None, look_like=None, shifts=())
        self._prepare = ImagePreprocessor(framing)
        self._watch = SlotWatch(1, name, view_at_relocation(restoration, framing))
        self._last: Any = None
        self._due = False

    def look(self, pair: Pair, due: bool) -> None:
        """Take the newest messages. Until some have fitted, all are looked at."""
        if self._pulse:
            self._pulse.look(pair)
        watch, self._due = self._watch, self._due or due
        if pair.color is not self._last and (self._due or not watch.seen_right):
            self._last, self._due = pair.color, False
            # A frame that cannot be decoded is reported when it is to be restored.
            with suppress(InputError):
                image = self._prepare.of_frame(decode_frame(pair.color))[1]
                depth_mm = None if pair.depth is None else decode_depth_mm(pair.depth)
                watch.look({watch.camera: image}, Pose(), 0.0, depth_mm)

    @property
    def is_live(self) -> bool:
        return self._pulse is None or self._pulse.is_live

    @property
    def is_frozen(self) -> bool:
        return self._pulse is not None and self._pulse.is_frozen

    @property
    def seems_moved(self) -> bool:
        """One look is enough, until the camera has been seen in its place."""
        watch = self._watch
        lasting = watch.fault is not None and watch.fault.cause in _ASTRAY
        return lasting or (not watch.seen_right and watch.finding in _ASTRAY)

    @property
    def may_help(self) -> bool:
        """Leaving a helper out costs little, so one doubtful look does that."""
        doubted = self.seems_moved or self._watch.finding in ("unknown", *_ASTRAY)
        return self.is_live and not doubted
