"""Locates one fixed camera from its depth, with the help of the rig's other depth cameras."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from pes_calibration.intrinsics import same_lens
from pes_calibration.restore.location import Location, Unsure
from pes_calibration.restore.registration.estimate import Estimate
from pes_calibration.restore.registration.register import polished, register
from pes_calibration.restore.registration.rigid import from_pose, within
from pes_calibration.restore.registration.scan import Scan, make_scan
from pes_calibration.restore.registration.verdict import ONE_MOMENT, TWO_MOMENTS
from pes_calibration.restore.snapshot import CameraSnapshot, Snapshot
from pes_calibration.restore.unmoved import is_still, plainly_unmoved

# These three are standard deviations, in metres and degrees.
_MAX_SPREAD = (0.006, 0.8)
"""Three of them stay within 2 cm and 3 degrees."""
_LINK_BIAS = (0.002, 0.3)
"""Cameras that stand far apart see different outlines of a round thing."""
_MOVED_ARM_BIAS = (0.003, 0.2)
"""An arm that is only a little off drags the fit along."""
_MAX_LINK_SPREAD_M = 0.015
_MAX_CHAIN_SPREAD_M = 0.012
"""From a rougher start, the direct fit can settle on the wrong edges."""
_MAX_DISAGREEMENT_SIGMAS = 4.0
_MAX_DRAG = (0.02, 2.0)


class DepthLocator:
    """For the old snapshot's camera `name`, which has depth in both snapshots."""

    def __init__(
        self, old: Snapshot, new: Snapshot, pairs: Mapping[str, str], name: str, arm_moved: bool
    ) -> None:
        self._before, self._after = old.cameras[name], new.cameras[pairs[name]]
        self._arm_moved = arm_moved
        self._others = {
            other: camera
            for other, camera in new.cameras.items()
            if other != pairs[name] and _is_fixed_with_depth(camera)
        }
        self._witnesses = [
            (old.cameras[then], self._others[now])
            for then, now in pairs.items()
            if now in self._others and _is_fixed_with_depth(old.cameras[then])
        ]
        self._scan, self._link = cache(_scan), cache(self._linked)

    def location(self) -> Location:
        if self._stayed(self._before, self._after):
            return Location(None)
        found = self._through_a_witness() or self._directly()
        if found.spread_m() > _MAX_SPREAD[0] or found.spread_deg() > _MAX_SPREAD[1]:
            raise Unsure("what both views show does not fix its position well enough")
        still = is_still(found.pose, self._scan(self._before))
        if still and same_lens(self._before.lens, self._after.lens):
            return Location(None)
        placed = {name: self._placed(camera, found.pose) for name, camera in self._others.items()}
        others = {name: pose for name, pose in placed.items() if pose is not None}
        return Location("depth", found.pose, old_from_others=others)

    def _placed(self, other: CameraSnapshot, old_from_new: np.ndarray) -> np.ndarray | None:
        """`old_from_other`: by the new snapshot, or by the old one if that camera has stayed."""
        if (link := self._link(self._after, other)) and _is_tight(link):
            return old_from_new @ link.pose
        for past, present in self._witnesses:
            if present is other and self._stayed(past, present):
                link = self._link(self._before, past)
                return link.pose if link and _is_tight(link) else None
        return None

    def _stayed(self, then: CameraSnapshot, now: CameraSnapshot) -> bool:
        return same_lens(then.lens, now.lens) and plainly_unmoved(self._scan(then), self._scan(now))

    def _through_a_witness(self) -> Estimate | None:
        """By way of a camera that stayed. Within each snapshot, nothing has moved to mislead."""
        for past, present in self._witnesses:
            now = self._stayed(past, present) and self._link(self._after, present)
            if now and (then := self._link(self._before, past)):
                chained = then @ now.inverse()
                if chained.spread_m() > _MAX_CHAIN_SPREAD_M:
                    continue
                direct = polished(self._scan(self._before), self._scan(self._after), chained.pose)
                if self._arm_moved:
                    direct = direct.loosened(*_MOVED_ARM_BIAS, self._subject(self._before))
                dragged = self._arm_moved and not within(chained.pose, direct.pose, _MAX_DRAG)
                if dragged or chained.sigmas_from(direct) > _MAX_DISAGREEMENT_SIGMAS:
                    raise Unsure("its own view and another camera's put it in different places")
                return chained.fused_with(direct)
        return None

    def _directly(self) -> Estimate:
        old, new = self._scan(self._before), self._scan(self._after)
        expected = _calibrated(self._before, self._after)
        # A calibration that is the same in both snapshots may just be from before the move.
        if expected is not None and is_still(expected, old):
            expected = None
        return register(old, new, TWO_MOMENTS, expected)

    def _linked(self, one: CameraSnapshot, other: CameraSnapshot) -> Estimate | None:
        """`one_from_other` within a snapshot, if it can be found."""
        try:
            link = register(self._scan(one), self._scan(other), ONE_MOMENT, _calibrated(one, other))
        except Unsure:
            return None
        return link.loosened(*_LINK_BIAS, self._subject(one))

    def _subject(self, camera: CameraSnapshot) -> np.ndarray:
        return np.array([0, 0, self._scan(camera).depth_m])


def _scan(camera: CameraSnapshot) -> Scan:
    assert camera.depth_mm is not None
    return make_scan(camera.color, camera.depth_mm, camera.lens)


def _is_tight(link: Estimate) -> bool:
    return link.inverse().spread_m() < _MAX_LINK_SPREAD_M


def _is_fixed_with_depth(camera: CameraSnapshot) -> bool:
    return camera.depth_mm is not None and not camera.on_wrist


def _calibrated(one: CameraSnapshot, other: CameraSnapshot) -> np.ndarray | None:
    """`one_from_other`, by their hand-eye calibrations."""
    if one.base_from_camera is None or other.base_from_camera is None:
        return None
    return from_pose(one.base_from_camera.inverse() @ other.base_from_camera)
