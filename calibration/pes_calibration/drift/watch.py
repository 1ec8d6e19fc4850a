"""Watches a policy's cameras from look to look, and tells lasting faults from passing ones.

It has no clock. The caller looks once in each `LOOK_PERIOD_S`, and durations are counts of looks.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pes_calibration.drift.reference import Reference
from pes_calibration.drift.viewpoint import Finding
from pes_models.dataset.mount import Mount
from pes_models.dataset.views import ViewSummary
from pes_models.robot.geometry import Pose

LOOK_PERIOD_S = 0.2

RECENT_LOOKS = 5
_LOOKS_NEEDED = {"frozen": 2, "moved": 3, "swapped": 3, "covered": 4, "dark": 4, "bright": 4}
_LOOKS_BLOCKED = 25
_LOOKS_TO_CLEAR = 3
_VISIBLE_TRAVEL_M = 0.01
_REACH_MARGIN_M = 0.01
_MESSAGES = {
    "moved": "has moved. Put it back",
    "covered": "is covered, or points somewhere else. Clear its lens, or put it back",
    "blocked": "is partly blocked, or the scene has changed. Clear its view",
    "dark": "is much darker than in training. Restore the light or its exposure",
    "bright": "is much brighter than in training. Restore the light or its exposure",
    "frozen": "is frozen: the arm moves, but the picture does not. Restart its driver",
    "swapped": "is swapped with camera '{other}'. Exchange their serials or topics in the rig file",
}


@dataclass(frozen=True)
class Fault:
    """A lasting fault. In a swap, `other` shows this slot's view. Some clear only at home."""

    slot: int
    camera: str
    cause: Finding
    other: str | None = None
    until_home: bool = False

    def __str__(self) -> str:
        message = f"camera '{self.camera}' {_MESSAGES[self.cause].format(other=self.other)}"
        return message + (", then send the arm home" if self.until_home else "")

    @property
    def advice(self) -> str:
        """Another way out, if there is one, for a policy that has an encoder to adapt."""
        return "Or replay a few episodes and run `pes adapt`" if self.cause == "moved" else ""


class CameraWatch:
    """Watches `cameras` against `views`, in slot order. `mounts` overrule what the views tell.

    `any_look` says for each slot whether it survives other light, tables and backgrounds.
    """

    def __init__(
        self,
        cameras: Sequence[str],
        views: Sequence[ViewSummary],
        mounts: Mapping[str, Mount | None] | None = None,
        any_look: Sequence[bool] | None = None,
    ) -> None:
        slots = zip(cameras, views, any_look or [False] * len(cameras), strict=True)
        self.slots = [
            SlotWatch(slot, camera, Reference(view, (mounts or {}).get(camera), survives))
            for slot, (camera, view, survives) in enumerate(slots, start=1)
        ]

    @property
    def decided(self) -> bool:
        """False at first, while a camera looks wrong but has not done so for long enough."""
        return bool(self.faults) or all(slot.seen_right for slot in self.slots)

    @property
    def faults(self) -> list[Fault]:
        """A swap is named once."""
        faults: list[Fault] = []
        for fault in filter(None, (slot.fault for slot in self.slots)):
            if not any(fault.camera == known.other for known in faults):
                faults = [known for known in faults if known.camera != fault.other] + [fault]
        return faults

    def look(self, images: Mapping[str, np.ndarray], pose: Pose, gripper_width_m: float) -> None:
        """Take the prepared image of each of the rig's cameras, in a slot or not."""
        for slot in self.slots:
            slot.look(images, pose, gripper_width_m)


class SlotWatch:
    """One camera's latest finding, and its fault once findings agree."""

    def __init__(self, slot: int, camera: str, reference: Reference) -> None:
        self.slot, self.camera = slot, camera
        self.reference = reference
        self.finding: Finding = "unknown"
        self.shift_px: float | None = None
        self.fault: Fault | None = None
        self.seen_right = False
        self._findings: deque[Finding] = deque(maxlen=_LOOKS_BLOCKED)
        self._freeze = _Freeze(reference.summary)

    def look(
        self,
        images: Mapping[str, np.ndarray],
        pose: Pose,
        gripper_width_m: float,
        depth_mm: np.ndarray | None = None,
    ) -> None:
        """`depth_mm` is of this camera's whole frame, and serves if its reference has a `table`."""
        reference, image = self.reference, images[self.camera]
        at_home = reference.summary.at_home(pose, gripper_width_m)
        (finding, self.shift_px), other = reference.judge(image, at_home, depth_mm), None
        if finding == "right" and not self.seen_right:
            self.reference = reference.settled_at(image)
        if finding not in ("right", "unknown"):
            others = (name for name in images if name != self.camera)
            other = next((name for name in others if reference.fits(images[name], at_home)), None)
        if self._freeze.look(image, pose) and finding not in ("covered", "bright"):
            finding, other = "frozen", None
        self.finding = "swapped" if other else finding
        # Where the arm never went in training, it may itself be what blocks the view.
        if self.finding == "blocked" and not _within_reach(reference.summary, pose):
            self.seen_right = True
        elif finding != "unknown":
            self._weigh(self.finding, other)
        elif not (self.fault and self.fault.until_home):
            self._weigh("right", None)

    def _weigh(self, finding: Finding, other: str | None) -> None:
        self._findings.append(finding)
        recent = list(self._findings)[-RECENT_LOOKS:]
        until_home = self.reference.on_wrist and finding not in ("covered", "frozen")
        if finding == "right":
            self.seen_right = True
            if recent[-_LOOKS_TO_CLEAR:].count("right") == _LOOKS_TO_CLEAR:
                self.fault = None
                self._findings.clear()
            return
        if finding == "blocked":
            lasting = len(self._findings) == _LOOKS_BLOCKED
            settled = lasting and (not self.fault or set(self._findings) == {"blocked"})
        elif until_home and finding in ("moved", "swapped"):
            # The arm may be at home for one look only.
            settled = True
        else:
            # A view that is wrong in every look is a fault, even if the likeliest cause wavers.
            wrong = sum(one in _LOOKS_NEEDED for one in recent) >= max(_LOOKS_NEEDED.values())
            settled = recent.count(finding) >= _LOOKS_NEEDED[finding] or (wrong and not self.fault)
        if settled:
            self.fault = Fault(self.slot, self.camera, finding, other, until_home)


class _Freeze:
    """A simulator repeats its picture too, but only while nothing in view moves."""

    def __init__(self, view: ViewSummary) -> None:
        self._view = view
        self._image = np.empty(0)
        self._since = Pose()
        self._frozen = False

    def look(self, image: np.ndarray, pose: Pose) -> bool:
        if not np.array_equal(image, self._image):
            self._image, self._since, self._frozen = image, pose, False
        elif self._since.distance_m(pose) > _VISIBLE_TRAVEL_M:
            # Where the tool went in training, the camera is taken to see it.
            self._frozen |= any(_within_reach(self._view, end) for end in (self._since, pose))
        return self._frozen


def _within_reach(view: ViewSummary, pose: Pose) -> bool:
    low, high = view.reach_m
    return bool(np.maximum(low - pose.position, pose.position - high).max() < _REACH_MARGIN_M)
