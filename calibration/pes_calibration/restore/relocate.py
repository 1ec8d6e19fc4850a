"""Decides whether a camera has moved between two snapshots, and finds where it went."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache

import numpy as np

from pes_calibration.restore.location import Location, Unsure
from pes_calibration.restore.registration.estimate import Estimate
from pes_calibration.restore.registration.register import polished, register
from pes_calibration.restore.registration.rigid import apart, from_pose
from pes_calibration.restore.registration.scan import Scan, make_scan
from pes_calibration.restore.registration.verdict import ONE_MOMENT, TWO_MOMENTS
from pes_calibration.restore.snapshot import CameraSnapshot, Snapshot
from pes_calibration.restore.unmoved import is_still, plainly_unmoved, same_lens
from pes_calibration.restore.warp.fit import fit_warp

_MAX_SPREAD = (0.006, 0.8)
"""Standard deviations in metres and degrees. Three of them stay within 2 cm and 3 degrees."""
_MAX_DISAGREEMENT_SIGMAS = 3.0
_SAME_TOOL_POSE = (0.005, 1.0)


def locate_camera(old: Snapshot, new: Snapshot, pairs: Mapping[str, str], name: str) -> Location:
    """Where the old snapshot's camera `name` is now. `pairs` gives each old camera's new name.

    A wrist camera is never restored, and is not judged: it gets the method None unless its lens
    has changed. What it sees depends on the arm, so it is left to the monitor.

    Raises:
        Unsure: If no pose can be vouched for.
    """
    before, after = old.cameras[name], new.cameras[pairs[name]]
    if before.on_wrist or after.on_wrist:
        if not same_lens(before.lens, after.lens):
            raise Unsure(
                "it rides on the wrist and has another lens, and such a view is not redrawn"
            )
        return Location(None)
    if before.depth_mm is None or after.depth_mm is None:
        return fit_warp(before, after)
    return _DepthSearch(old, new, pairs, name).location()


class _DepthSearch:
    """Locates one fixed camera with depth, with the help of the others."""

    def __init__(self, old: Snapshot, new: Snapshot, pairs: Mapping[str, str], name: str) -> None:
        self._old, self._new = old, new
        self._before, self._after = old.cameras[name], new.cameras[pairs[name]]
        self._others = {
            other: camera
            for other, camera in new.cameras.items()
            if other != pairs[name] and _is_fixed_with_depth(camera)
        }
        self._pasts = {
            now: old.cameras[then]
            for then, now in pairs.items()
            if now in self._others and _is_fixed_with_depth(old.cameras[then])
        }
        self._scan, self._between = cache(_scan), cache(self._register_at_one_moment)

    def location(self) -> Location:
        lens_kept = same_lens(self._before.lens, self._after.lens)
        if lens_kept and plainly_unmoved(self._scan(self._before), self._scan(self._after)):
            return Location(None)
        pose = (self._through_witness() or self._direct()).pose
        if lens_kept and is_still(pose):
            return Location(None)
        found = {name: self._between(self._after, other) for name, other in self._others.items()}
        others = {
            name: pose @ link.pose for name, link in found.items() if link and _can_fill(link)
        }
        return Location("depth", pose, old_from_others=others)

    def _through_witness(self) -> Estimate | None:
        """By way of a camera that stayed. Within each snapshot, nothing has moved to mislead."""
        for name, past in self._pasts.items():
            present = self._others[name]
            if not plainly_unmoved(self._scan(past), self._scan(present)):
                continue
            now = self._between(self._after, present)
            then = now and self._between(self._before, past)
            if now and then:
                chained = then @ now.inverse()
                direct = polished(self._scan(self._before), self._scan(self._after), chained.pose)
                if chained.sigmas_from(direct) < _MAX_DISAGREEMENT_SIGMAS:
                    chained = chained.fused_with(direct)
                if _is_tight(chained):
                    return chained
        return None

    def _direct(self) -> Estimate:
        expected = _calibrated(self._before, self._after)
        # A calibration that is the same in both may just be from before the move.
        if expected is not None and is_still(expected):
            expected = None
        try:
            found = register(
                self._scan(self._before), self._scan(self._after), TWO_MOMENTS, expected
            )
            if not _is_tight(found):
                raise Unsure("what both views show does not fix its position in every direction")
        except Unsure as doubt:
            raise Unsure(f"{doubt}{_about_the_arm(self._old, self._new)}") from None
        return found

    def _register_at_one_moment(
        self, one: CameraSnapshot, other: CameraSnapshot
    ) -> Estimate | None:
        with suppress(Unsure):
            return register(self._scan(one), self._scan(other), ONE_MOMENT)
        return None


def _scan(camera: CameraSnapshot) -> Scan:
    assert camera.depth_mm is not None
    return make_scan(camera.color, camera.depth_mm, camera.lens)


def _is_fixed_with_depth(camera: CameraSnapshot) -> bool:
    return camera.depth_mm is not None and not camera.on_wrist


def _is_tight(estimate: Estimate) -> bool:
    return estimate.spread_m() < _MAX_SPREAD[0] and estimate.spread_deg() < _MAX_SPREAD[1]


def _can_fill(link: Estimate) -> bool:
    """Whether the other camera's points land well, which matters more than its own position."""
    return link.inverse().spread_m() < 2 * _MAX_SPREAD[0] and link.spread_deg() < _MAX_SPREAD[1]


def _calibrated(one: CameraSnapshot, other: CameraSnapshot) -> np.ndarray | None:
    if one.base_from_camera is None or other.base_from_camera is None:
        return None
    return from_pose(one.base_from_camera.inverse() @ other.base_from_camera)


def _about_the_arm(old: Snapshot, new: Snapshot) -> str:
    if old.tool_pose is None or new.tool_pose is None:
        return ""
    distance_m, angle_deg = apart(from_pose(old.tool_pose), from_pose(new.tool_pose))
    if distance_m < _SAME_TOOL_POSE[0] and angle_deg < _SAME_TOOL_POSE[1]:
        return ""
    return (
        f". The arm is {100 * distance_m:.1f} cm and {angle_deg:.0f} degrees from where it was in "
        "the old snapshot, which may be why. Move it back there, and try again"
    )
