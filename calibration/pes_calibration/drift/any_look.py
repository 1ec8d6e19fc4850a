"""A viewpoint for an encoder that was trained to survive other light, tables and backgrounds."""

from collections.abc import Iterable

import numpy as np

from pes_calibration.drift.edges import smoothed
from pes_calibration.drift.exposure import BRIGHTEST, DARKEST, Exposure
from pes_calibration.drift.motion import Motion
from pes_calibration.drift.outlines import Outlines
from pes_calibration.drift.surfaces import Surfaces
from pes_calibration.drift.viewpoint import AS_IN_TRAINING, MOST_HIDDEN, ViewCheck, Viewpoint

_MOST_REPAINTED = 0.03
_BY_CHANCE = 0.25
_RECOGNISED = 0.45
_LEAST_PINNED = 0.3


class AnyLookViewpoint(Viewpoint):
    """Colours decide while they are those of training. Once they are not, outlines do."""

    def __init__(
        self, background: np.ndarray, steadiness: np.ndarray, samples: Iterable[np.ndarray] = ()
    ) -> None:
        super().__init__(background, steadiness, samples)
        smooth = smoothed(background)
        self._exposure = Exposure(smooth, self._steady)
        self._surfaces = Surfaces(smooth, self._steady, self._edges.points)
        self._outlines = Outlines(self._edges, smooth) if self._fit else None

    def fits(self, image: np.ndarray) -> bool:
        if self._fit is None or self._outlines is None:
            return False
        held = self._fit.held(self._outlines.misfit_in(smoothed(image)))
        if self._fit.share(held) > _RECOGNISED:
            return self.judge(image).finding == "right"
        return super().fits(image)

    def judge(self, image: np.ndarray) -> ViewCheck:
        picture = smoothed(image)
        if self._surfaces.repainted(picture, self._usual_gain(picture)) < _MOST_REPAINTED:
            check = self._by_colour(picture, AS_IN_TRAINING)
            if check.finding not in ("dark", "bright"):
                return check
        if fault := self._exposure.fault(picture):
            return ViewCheck(fault)
        if self._fit is None or self._outlines is None:
            return self._by_colour(picture, (DARKEST, BRIGHTEST))
        misfit = self._outlines.misfit_in(picture)
        motion, held = self._fit(misfit), self._fit.held(misfit)
        if move := self._move(motion):
            return move
        in_place = motion.held > _RECOGNISED and self._pinned(held) > _LEAST_PINNED
        if in_place and self._surfaces.hidden(picture, held) < MOST_HIDDEN:
            return ViewCheck("right")
        # Colours know the view by fewer edges, and know which of those a strong light washes out.
        if self._by_colour(picture, (DARKEST, BRIGHTEST)).finding == "right":
            return ViewCheck("right")
        return ViewCheck("moved" if motion.held < _BY_CHANCE else "blocked")

    def _move(self, motion: Motion) -> ViewCheck | None:
        """A pattern has outlines everywhere, so a move needs more evidence than by colour."""
        gain_per_held, displaced_per_held = (0.25, 0.6) if self.rigid else (0.35, 1.0)
        if motion.displaced > 0.15 and motion.gained > max(gain_per_held * motion.held, 0.15):
            return ViewCheck("moved", motion.shift_px)
        if motion.displaced > max(displaced_per_held * motion.held, 0.25):
            return ViewCheck("moved")
        return None

    def _pinned(self, held: np.ndarray) -> float:
        """The share held of the edges that would show a slide, in the direction where it is least.

        The far edge of a table stays in its place however far the camera pans.
        """
        turns = np.linspace(0, np.pi, 8, endpoint=False)
        shows = (self._edges.normals @ [np.cos(turns), np.sin(turns)]).T ** 2 * self._edges.weights
        return float(((shows @ held + 1e-3) / (shows.sum(axis=1) + 1e-3)).min())
