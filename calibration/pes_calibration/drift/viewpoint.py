"""What a camera saw from one place, and what a new picture says beside that."""

from collections.abc import Iterable
from functools import partial
from typing import Literal, NamedTuple

import cv2
import numpy as np

from pes_calibration.drift.edges import Edges, colour_gap, smoothed
from pes_calibration.drift.motion import Motion, MotionFit
from pes_models.dataset.views import SIDE

Finding = Literal[
    "right", "unknown", "moved", "covered", "blocked", "dark", "bright", "frozen", "swapped"
]

AS_IN_TRAINING = (0.7, 1.4)
"""The gains of a light that is near enough to that of training."""
MOST_HIDDEN = 0.3

_GAINS = 1.06 ** np.array(sorted(range(-36, 31), key=abs), dtype=np.float32)
_SAMPLES = 400
_SAME_COLOUR = 25
_RIM_PX = 10
_LEAST_EDGES = 20
_MOST_STRAY_IF_RIGID = 0.04
_RECOGNISED = 0.25
_SHADOW = 1.5


class ViewCheck(NamedTuple):
    """What one picture shows. For `moved`, `shift_px` is how far in `SIDE` pixels, if known."""

    finding: Finding
    shift_px: float | None = None


class Viewpoint:
    """One place's background (size, size, 3) and steadiness (size, size), from `ViewSummary`.

    `samples` are pictures from many episodes. If no edge strayed in those, the scene and the
    tripod are `rigid`, and a smaller move can be told.
    """

    def __init__(
        self, background: np.ndarray, steadiness: np.ndarray, samples: Iterable[np.ndarray] = ()
    ) -> None:
        self.background, self.steadiness = background, steadiness
        smooth = smoothed(background)
        share = cv2.resize(steadiness / 255, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        self._edges = Edges(smooth, share)
        self._fit = MotionFit(self._edges) if len(self._edges) >= _LEAST_EDGES else None
        self._steady = share >= min(0.9, np.quantile(share, 0.8))
        self._pixels = np.random.default_rng(0).choice(np.flatnonzero(self._steady), _SAMPLES)
        self._colours = smooth.reshape(-1, 3)[self._pixels]
        self._on_rim = on_rim(self._pixels)
        strays = [self._motion(picture).displaced for picture in map(smoothed, samples)]
        self.rigid = bool(strays) and max(strays) < _MOST_STRAY_IF_RIGID

    @property
    def has_edges(self) -> bool:
        """Without enough edges that stand still, a small move cannot be seen."""
        return self._fit is not None

    def fits(self, image: np.ndarray) -> bool:
        """Whether this is recognisably the view. Most others fail before any search for a move."""
        if self._fit is None:
            return False
        picture = smoothed(image)
        held = self._fit.held(partial(self._edges.misfit, picture, self._usual_gain(picture)))
        return self._fit.share(held) > _RECOGNISED and self.judge(image).finding == "right"

    def judge(self, image: np.ndarray) -> ViewCheck:
        """Compare a picture. `blocked` means that too much is hidden to tell, as by a hand."""
        return self._by_colour(smoothed(image), AS_IN_TRAINING)

    def _by_colour(self, picture: np.ndarray, light: tuple[float, float]) -> ViewCheck:
        """`light` is the least and the most gain that is no fault."""
        usual = partial(_within, bounds=light)
        gain, changed = self._light(picture, _GAINS[usual(_GAINS)])
        if changed > 0.1 or not usual(gain.mean()):
            other_gain, still_changed = self._light(picture, _GAINS[~usual(_GAINS)])
            most_changed = min(0.4 * changed, 0.25) if usual(gain.mean()) else 0.15
            if still_changed < most_changed and not usual(other_gain.mean()):
                return ViewCheck("dark" if other_gain.mean() < 1 else "bright")
        motion = self._motion(picture, gain)
        # The evidence for a move is weighed against the edges that are still in place.
        gain_per_held, displaced_per_held = (0.2, 0.35) if self.rigid else (0.35, 1.0)
        recognised = motion.held > _RECOGNISED
        least = 0.12 if recognised else 0.07
        # One edge alone may be a sleeve that has the colour of what it hides.
        widespread = motion.displaced > 0.1 or not recognised
        if widespread and motion.gained > max(gain_per_held * motion.held, least):
            return ViewCheck("moved", motion.shift_px)
        displaced = motion.displaced > max(displaced_per_held * motion.held, 1.5 * least)
        if displaced or motion.held < 0.1:
            return ViewCheck("moved")
        clear = recognised and self._hidden(picture, gain) < MOST_HIDDEN
        return ViewCheck("right" if clear else "blocked")

    def _hidden(self, picture: np.ndarray, gain: np.ndarray) -> float:
        colours = picture.reshape(-1, 3)[self._pixels]
        return hidden_share(colours, np.minimum(self._colours * gain, 255), self._on_rim)

    def _usual_gain(self, picture: np.ndarray) -> np.ndarray:
        return self._light(picture, _GAINS[_within(_GAINS, AS_IN_TRAINING)])[0]

    def _motion(self, picture: np.ndarray, gain: np.ndarray | None = None) -> Motion:
        if self._fit is None:
            return Motion(held=1.0)
        gain = self._light(picture, _GAINS)[0] if gain is None else gain
        return self._fit(partial(self._edges.misfit, picture, gain))

    def _light(self, picture: np.ndarray, gains: np.ndarray) -> tuple[np.ndarray, float]:
        """The gain (3,) that explains most of the sampled colours, and the share that it leaves."""
        colours = picture.reshape(-1, 3)[self._pixels]
        green = np.minimum(gains[:, None] * self._colours[:, 1], 255)
        misfit = np.minimum(np.abs(green - colours[:, 1]) / (0.08 * green + 2), 1)
        best = misfit.sum(axis=1).argmin()
        unclipped = (colours < 250).all(axis=1) & (self._colours > 20).all(axis=1)
        telling = unclipped & (misfit[best] < 1)
        gain = np.full(3, gains[best])
        if telling.sum() >= 10:
            gain = np.median(colours[telling] / self._colours[telling], axis=0)
        gaps = colour_gap(colours.T, np.minimum(self._colours * gain, 255).T)
        return gain, float((gaps > _SAME_COLOUR * min(gain.mean(), 1)).mean())


def on_rim(pixels: np.ndarray) -> np.ndarray:
    """Which of these places in a flattened picture lie near its border."""
    places = np.array(np.divmod(pixels, SIDE))
    return np.minimum(places, SIDE - 1 - places).min(axis=0) < _RIM_PX


def hidden_share(colours: np.ndarray, expected: np.ndarray, rim: np.ndarray) -> float:
    """The share of the colours (M, 3) that differ by more than a shadow, or of those on the rim.

    What stands before a lens reaches in from the rim. What lies on the table does not.
    """
    shade = (colours.sum(axis=1) / (expected.sum(axis=1) + 1e-3)).clip(1 / _SHADOW, _SHADOW)
    changed = colour_gap(colours.T, shade * expected.T) > _SAME_COLOUR
    return min(changed.mean(), changed[rim].sum() / max(rim.sum(), 1))


def _within(gain: float | np.ndarray, bounds: tuple[float, float]) -> np.ndarray:
    return np.logical_and(gain > bounds[0], gain < bounds[1])
