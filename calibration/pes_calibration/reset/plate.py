"""A plate of the empty table, from episodes' first frames, and what a frame shows on top of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from pes_calibration.reset.pieces import Piece, hue, pieces_of

_LEAST_CONTRAST, _NOISE_SIGMAS = 20.0, 5.0
_DEEPEST_SHADOW, _SHADOW_TINT = 0.5, 0.05
_MOST_CHANGED, _OFTEN, _USUAL = 0.3, 0.35, 0.6
# Lengths are shares of the picture's side.
_SWAY, _ARM_PLAY, _LEAST_SIDE = 0.004, 0.08, 0.013


@dataclass(frozen=True, eq=False)
class Sighting:
    """A frame, as float32 at the plate's exposure, and the objects in it.

    Attributes:
        white: (3,) the values at which it saturates.
        contrast: The least difference that is more than its noise.
        pieces: None if too much differs from the plate to tell objects from the rest.
    """

    image: np.ndarray
    white: np.ndarray
    contrast: float
    pieces: list[Piece] | None


class Plate:
    """What square RGB `starts` usually show: the arm at home, and no object that moves about.

    `motions` pair a start with a later frame, at any size. They show which part is the arm.
    """

    def __init__(
        self, starts: Sequence[np.ndarray], motions: Sequence[tuple[np.ndarray, np.ndarray]]
    ) -> None:
        self.side = len(starts[0])
        level = [cv2.multiply(one, scalar(1 / _gain(one, starts[0]))) for one in starts]
        plate = _commonest(level)
        self.image = self._smooth(plate)
        # Where objects often stand, the plate may keep a trace of one.
        agree = [cv2.inRange(cv2.absdiff(one, plate), scalar(0), scalar(30)) > 0 for one in level]
        self._usual = np.mean(agree, axis=0) > _USUAL
        around = self._square(_SWAY)
        self._low, self._high = cv2.erode(self.image, around), cv2.dilate(self.image, around)
        self._arm = self._arm_in(motions)

    def look(self, frame: np.ndarray, arm_away: bool = False) -> Sighting:
        """`arm_away` says that the arm is not where episodes start."""
        gain = _gain(frame, self.image)
        white = np.minimum(255 / gain, 255)
        image = cv2.min(cv2.multiply(self._smooth(frame), scalar(1 / gain)), scalar(255))
        plate = cv2.min(self.image, scalar(white))
        noise = 1.48 * float(np.median(np.abs(image[::4, ::4] - plate[::4, ::4])))
        contrast = max(_LEAST_CONTRAST, min(_NOISE_SIGMAS * noise, 2 * _LEAST_CONTRAST))
        changed = excess(image, cv2.min(self._low, scalar(white)), self._high) > contrast
        if changed.mean() > _MOST_CHANGED:
            return Sighting(image, white, contrast, None)
        shaded = np.zeros_like(changed)
        shaded[changed] = is_shade(image[changed], plate[changed])
        solid = changed & ~shaded
        least = max(3, round((_LEAST_SIDE * self.side) ** 2))
        found = pieces_of(solid, image, least)
        taken = np.zeros_like(solid)
        for piece in found:
            taken[piece.rows, piece.columns] = True
        shades = pieces_of(changed & ~taken, image, 2 * least)
        found += [one for one in shades if self._is_grey_object(one, taken, image, plate)]
        objects = [one for one in found if not self._is_arm(one, image, contrast, arm_away)]
        return Sighting(image, white, contrast, objects)

    def _is_grey_object(
        self, piece: Piece, taken: np.ndarray, image: np.ndarray, plate: np.ndarray
    ) -> bool:
        """A shadow is soft, or joins what casts it, or comes in from outside the picture."""
        reach = 1 + round(_SWAY * self.side)
        window, inside = piece.window(reach + 1, self.side)
        if inside[[0, -1]].any() or inside[:, [0, -1]].any():
            return False
        rim = (cv2.dilate(inside, np.ones((2 * reach + 1,) * 2)) > 0) & (inside == 0)
        depth = np.abs(image[window] - plate[window]).max(axis=2)
        is_sharp = np.median(depth[rim]) < 0.3 * np.median(depth[inside > 0])
        return bool(is_sharp and not taken[window][rim].any())

    def _is_arm(self, piece: Piece, image: np.ndarray, contrast: float, away: bool) -> bool:
        """An arm that is a little off shows only colours that the plate has close by, or glints."""
        on_arm = self._arm[piece.rows, piece.columns].mean()
        if away or on_arm < 0.3:
            return bool(away and on_arm)
        window, _ = piece.window(round(_ARM_PLAY * self.side), self.side)
        if not self._usual[window].any():
            return False
        nearby = _some(self.image[window][self._usual[window]], 500)
        own, under = (_some(one[piece.rows, piece.columns], 40) for one in (image, self.image))
        apart = [cdist(one, nearby, "chebyshev").min(axis=1) for one in (own, under)]
        is_known = (apart[0] < 0.75 * contrast) & (apart[1] < 1.5 * contrast)
        if piece.area < (_ARM_PLAY * self.side) ** 2:
            is_known |= np.abs(hue(own) - hue(under)).max(axis=1) < _SHADOW_TINT
        return bool(is_known.mean() > 0.6)

    def _arm_in(self, motions: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """The surroundings of the plate's edges that move in many episodes."""
        moved = [_has_changed(*pair) for pair in motions]
        often = cv2.dilate((np.mean(moved, axis=0) > _OFTEN).astype(np.uint8), np.ones((5, 5)))
        often = cv2.resize(often, (self.side, self.side), interpolation=cv2.INTER_NEAREST_EXACT)
        edges = (self._high - self._low).max(axis=2) > 2 * _LEAST_CONTRAST
        arm = cv2.morphologyEx(often * edges, cv2.MORPH_CLOSE, self._square(1.5 * _ARM_PLAY))
        return cv2.dilate(arm, self._square(_ARM_PLAY / 2)) > 0

    def _smooth(self, frame: np.ndarray) -> np.ndarray:
        """A small picture has no pixels to spare."""
        image = frame.astype(np.float32)
        return cv2.GaussianBlur(image, (3, 3), 0) if self.side > 200 else image

    def _square(self, reach: float) -> np.ndarray:
        return np.ones((2 * max(1, round(reach * self.side)) + 1,) * 2, np.uint8)


def scalar(values: np.ndarray | float) -> np.ndarray:
    """One value or three, as OpenCV applies them to each pixel, far faster than NumPy does."""
    return np.append(np.broadcast_to(values, 3), 0.0)


def excess(image: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """(H, W) by how much the furthest channel lies outside the bounds."""
    red, green, blue = cv2.split(cv2.max(low - image, image - high))
    return cv2.max(cv2.max(red, green), blue)


def is_shade(colours: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each of the colours (N, 3) could be the other under more or less light."""
    ratios = (colours + 8) / (others + 8)
    ratio = ratios.mean(axis=1)
    untinted = np.abs(ratios / ratio[:, None] - 1).max(axis=1) < 2 * _SHADOW_TINT
    return untinted & (ratio > _DEEPEST_SHADOW) & (ratio < 1 / _DEEPEST_SHADOW)


def _has_changed(first: np.ndarray, later: np.ndarray) -> np.ndarray:
    """Where two small images differ by more than their exposure and a pixel of sway."""
    around, first_values = np.ones((3, 3), np.uint8), first.astype(np.float32)
    bounds = cv2.erode(first_values, around), cv2.dilate(first_values, around)
    return excess((later / _gain(later, first)).astype(np.float32), *bounds) > _LEAST_CONTRAST


def _commonest(frames: Sequence[np.ndarray]) -> np.ndarray:
    """Each value's densest third, or of few frames its median, which keeps more of the objects."""
    ranked = np.sort(np.stack(frames, axis=-1), kind="stable")
    span = len(frames) // 3 if len(frames) > 8 else len(frames) - 1
    lowest = (ranked[..., span:] - ranked[..., : len(frames) - span]).argmin(axis=-1)
    return np.take_along_axis(ranked, lowest[..., None] + span // 2, axis=-1)[..., 0]


def _gain(frame: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """(3,) how much brighter each channel is, judged if possible where neither saturates."""
    step = max(1, len(frame) // 60)
    new, old = (one[::step, ::step].reshape(-1, 3).astype(np.float32) for one in (frame, reference))
    lit = (np.minimum(new, old) > 15).all(axis=1)
    unsaturated = lit & (np.maximum(new, old) < 250).all(axis=1)
    gains = [np.median(new[at] / old[at], axis=0) for at in (unsaturated, lit) if at.any()]

    def misfits(gain: np.ndarray) -> int:
        return int((np.abs(np.minimum(new, 255 * gain) - np.minimum(old * gain, 255)) > 10).sum())

    # On a saturated table, the rest may be mostly shadow.
    return min(gains, key=misfits, default=np.ones(3)).astype(np.float64)


def _some(values: np.ndarray, most: int) -> np.ndarray:
    return values[np.linspace(0, len(values) - 1, min(most, len(values))).astype(int)]
