"""Picks views from a live stream: each time that the board has come to rest somewhere new."""

from collections import deque
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from pes_calibration.board.detection import BoardFinder
from pes_calibration.board.views import View
from pes_models.robot.geometry import Pose

_STILL_DISPLACEMENT = 0.003
_BOARD_REST_S = 0.15
_ARM_REST_S = 0.6
_STILL_M, _STILL_RAD = 0.001, 0.004
_POSES_KEPT = 5000


class StillViews:
    """Collects views at rest. With `arm`, the arm must rest too, so that latency cannot matter.

    `hint` says why the last frame was not taken. `frames` are those of `views`.
    """

    def __init__(self, finder: BoardFinder, arm: bool) -> None:
        self.views: list[View] = []
        self.frames: list[np.ndarray] = []
        self.hint = "no image has arrived"
        self._finder, self._arm = finder, arm
        self._resting: tuple[float, View] | None = None
        self._poses: deque[tuple[float, Pose]] = deque(maxlen=_POSES_KEPT)

    def add_pose(self, base_from_tool: Pose, stamp_s: float) -> None:
        self._poses.append((stamp_s, base_from_tool))

    def add_frame(self, frame: np.ndarray, stamp_s: float) -> bool:
        """Offer a frame, and return whether it was taken."""
        view = self._finder.find(frame, f"view_{len(self.views):03d}.png")
        if view is None:
            self._resting, self.hint = None, f"the board {self._finder.board.name} is not in view"
            return False
        if self._resting is None or view.displacement(self._resting[1]) > _STILL_DISPLACEMENT:
            self._resting = (stamp_s, view)
        if not view.adds_to(self.views):
            self.hint = "the board stays where it has been seen"
        elif stamp_s - self._resting[0] < _BOARD_REST_S:
            self.hint = "the board does not come to rest"
        elif not self._arm or (pose := self._resting_pose(stamp_s)):
            self.views.append(replace(view, base_from_tool=pose) if self._arm else view)
            self.frames.append(frame.copy())
            return True
        return False

    def _resting_pose(self, stamp_s: float) -> Pose | None:
        recent = [(at_s, pose) for at_s, pose in self._poses if abs(stamp_s - at_s) <= _ARM_REST_S]
        if not recent or recent[0][0] > stamp_s - 0.7 * _ARM_REST_S or len(recent) < 4:
            self.hint = "no robot state is stamped near the images"
            return None
        # Means of parts of the rest, so that a noisy sensor does not pass for motion.
        values = np.array([pose.as_array() for _, pose in recent])
        whole = _mean(values)
        for part in map(_mean, np.array_split(values, 4)):
            if part.distance_m(whole) > _STILL_M or part.angle_rad(whole) > _STILL_RAD:
                self.hint = "the arm does not come to rest"
                return None
        return whole


def _mean(poses: np.ndarray) -> Pose:
    return Pose(poses[:, :3].mean(axis=0), Rotation.from_quat(poses[:, 3:]).mean().as_quat())
