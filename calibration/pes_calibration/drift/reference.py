"""What one picture says about its camera, beside the summary of what it saw in training."""

from typing import Literal

import cv2
import numpy as np

from pes_calibration.drift.edges import SIDE, Edges, colour_gap, smoothed
from pes_models.views import ViewSummary, detail

Finding = Literal[
    "right", "unknown", "moved", "covered", "blocked", "dark", "bright", "frozen", "swapped"
]

_GAINS = 1.06 ** np.array(sorted(range(-36, 31), key=abs), dtype=np.float32)
_SAMPLES = 400
_SAME_COLOUR = 25
_LEAST_EDGES = 20


class Reference:
    """A wrist camera is compared with its first frames, and a fixed one with all of them."""

    def __init__(self, summary: ViewSummary) -> None:
        self.summary = summary
        self.background, self.steadiness = (
            (summary.home_background, summary.home_steadiness)
            if summary.on_wrist
            else (summary.background, summary.steadiness)
        )
        smooth = smoothed(self.background)
        share = cv2.resize(self.steadiness / 255, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        self._edges = Edges(smooth, share)
        steady = np.flatnonzero(share >= min(0.9, np.quantile(share, 0.8)))
        self._pixels = np.random.default_rng(0).choice(steady, _SAMPLES)
        self._colours = smooth.reshape(-1, 3)[self._pixels]

    @property
    def has_edges(self) -> bool:
        """Without enough edges that stand still, a small move cannot be seen."""
        return len(self._edges.points) >= _LEAST_EDGES

    def judge(self, image: np.ndarray, at_home: bool) -> Finding:
        """`blocked` means that too much is hidden to tell, which is what a passing hand does."""
        if detail(image) < 0.2 * self.summary.least_detail:
            return "bright" if image.mean() > 245 else "covered"
        if self.summary.on_wrist and not at_home:
            return "unknown"
        picture = smoothed(image)
        colours = picture.reshape(-1, 3)[self._pixels]
        gain, changed = self._light(colours, _GAINS[_usual(_GAINS)])
        if changed > 0.1 or not _usual(gain.mean()):
            other_gain, still_changed = self._light(colours, _GAINS[~_usual(_GAINS)])
            most_changed = min(0.4 * changed, 0.25) if _usual(gain.mean()) else 0.15
            if still_changed < most_changed and not _usual(other_gain.mean()):
                return "dark" if other_gain.mean() < 1 else "bright"
        edges = self._edges.find(picture, gain) if self.has_edges else None
        # An object that was pushed aside shifts edges too, but only in its own corner.
        if edges and edges.shifted > 0.2 and edges.spread > 0.6:
            return "moved"
        if changed < 0.25 and (edges is None or edges.held > 0.25):
            return "right"
        if edges and edges.held >= 0.15:
            return "blocked"
        if edges and edges.shifted + edges.gone > 0.3:
            return "moved"
        return "covered" if changed > 0.5 else "blocked"

    def fits(self, image: np.ndarray, at_home: bool) -> bool:
        """Whether this is recognisably the view of training."""
        return self.has_edges and self.judge(image, at_home) == "right"

    def _light(self, colours: np.ndarray, gains: np.ndarray) -> tuple[np.ndarray, float]:
        """The gain (3,) that explains most of the sampled colours, and the share that it leaves."""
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


def _usual(gain: float | np.ndarray) -> np.ndarray:
    """Whether the light is near enough to that of training."""
    return np.logical_and(gain > 0.7, gain < 1.4)
