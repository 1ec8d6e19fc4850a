"""Whether the light is beyond what scene augmentation covers, in a view that may be repainted."""

from typing import Literal

import cv2
import numpy as np

DARKEST, BRIGHTEST = 0.22, 2.25
"""Training's gains of 0.35 to 1.7, with room for its tint."""

_NOISE = 10
_CLIPPED = 250
# What is lighter than this may clip in a light that is no fault.
_MID_GREY = 125
_LEAST_PIXELS = 30
_FADED_SHARE, _RISEN_SHARE = 0.98, 0.85


class Exposure:
    """Of a smoothed background, and which of its pixels are `steady`.

    A new table or wall changes only its own pixels. The light changes nearly all that can show it.
    """

    def __init__(self, background: np.ndarray, steady: np.ndarray) -> None:
        self._grey, self._highlight = _grey(background), highlight(background)
        self._ceiling = _grey(np.minimum(BRIGHTEST * background, _CLIPPED))
        self._can_fade = steady & (self._grey * DARKEST > _NOISE) & (self._grey < _CLIPPED)
        # Smoothing has mixed each pixel with its neighbours, which may clip.
        lightest = cv2.dilate(self._grey, np.ones((3, 3), np.uint8))
        self._can_rise = steady & (self._grey > _NOISE) & (lightest < _MID_GREY)

    def fault(self, picture: np.ndarray) -> Literal["dark", "bright"] | None:
        """Of a smoothed picture."""
        grey = _grey(picture)
        faded = (grey < DARKEST * self._grey)[self._can_fade]
        risen = (grey > self._ceiling)[self._can_rise]
        # A lamp or a window in view stays white, so the highlights alone do not tell.
        if highlight(picture) < DARKEST * self._highlight or _exceed(faded, _FADED_SHARE):
            return "dark"
        # Light from another side can make the few dark things shine in a dim room.
        is_bright = _exceed(risen, _RISEN_SHARE) and grey.mean() > self._grey.mean()
        return "bright" if is_bright else None


def highlight(image: np.ndarray) -> float:
    """The level of an RGB image's brightest parts, but for a glint."""
    levels = np.maximum.reduce(cv2.split(image)).ravel()
    rank = len(levels) - len(levels) // 50 - 1
    return max(float(np.partition(levels, rank)[rank]), 1.0)


def _grey(picture: np.ndarray) -> np.ndarray:
    return cv2.transform(picture, np.full((1, 3), 1 / 3))


def _exceed(pixels: np.ndarray, share: float) -> bool:
    return len(pixels) >= _LEAST_PIXELS and bool(pixels.mean() > share)
