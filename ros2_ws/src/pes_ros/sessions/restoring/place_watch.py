"""Whether a camera is still where a restoration has it, when no policy says what it should see."""

from dataclasses import replace
from typing import Any

from pes_calibration.drift.watch import SlotWatch
from pes_calibration.restore.location import Location
from pes_calibration.restore.restoration import Restoration
from pes_models.robot.geometry import Pose
from pes_ros.observation.frames import decode_frame
from pes_ros.observation.preprocessor import ImagePreprocessor
from pes_ros.rig.camera import RigCamera
from pes_ros.sessions.restoring.fit import view_at_relocation

_ASTRAY = ("moved", "covered")


class PlaceWatch:
    """For a restored camera, or one that helps. `restoration` has been through `on_rig`.

    Attributes:
        is_sure: Without depth, the arm cannot be told from the scenery, and may pass for a move.
    """

    def __init__(self, restoration: Restoration, camera: RigCamera) -> None:
        name = camera.name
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

    def look(self, message: Any, due: bool) -> None:
        """Take the newest colour message. Until one has fitted, each is looked at."""
        watch, self._due = self._watch, self._due or due
        if message is not self._last and (self._due or not watch.seen_right):
            self._last, self._due = message, False
            image = self._prepare.of_frame(decode_frame(message))[1]
            watch.look({watch.camera: image}, Pose(), 0.0)

    @property
    def seems_moved(self) -> bool:
        """One look is enough, until the camera has been seen in its place."""
        watch = self._watch
        lasting = watch.fault is not None and watch.fault.cause in _ASTRAY
        return lasting or (not watch.seen_right and watch.finding in _ASTRAY)

    @property
    def may_help(self) -> bool:
        """Leaving a helper out costs little, so one doubtful look does that."""
        return not self.seems_moved and self._watch.finding not in ("unknown", *_ASTRAY)
