"""Whether a camera's picture is live, when no arm's motion says that it should change."""

import math

import numpy as np

from pes_ros.observation.rgbd import Pair


class Pulse:
    """A sensor's noise changes every frame, so one that repeats for over `timeout_s` is frozen."""

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._picture: np.ndarray | None = None
        self._since_s = self._newest_s = math.nan
        self._has_changed = False

    def look(self, pair: Pair) -> None:
        if pair.stamp_s == self._newest_s:
            return
        picture, self._newest_s = np.frombuffer(pair.color.data, np.uint8), pair.stamp_s
        if self._picture is None or not np.array_equal(picture, self._picture):
            self._has_changed = self._picture is not None
            self._picture, self._since_s = picture, pair.stamp_s

    @property
    def is_frozen(self) -> bool:
        return abs(self._newest_s - self._since_s) > self._timeout_s

    @property
    def is_live(self) -> bool:
        """The first picture may be hours old, so it takes a second one."""
        return self._has_changed and not self.is_frozen
