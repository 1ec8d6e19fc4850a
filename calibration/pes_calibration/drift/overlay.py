"""The picture by which to put a moved camera back."""

import cv2
import numpy as np

from pes_calibration.drift.viewpoint import Finding, Viewpoint
from pes_models.files.video import captioned

OVERLAY_SIDE = 504
_GREEN, _MAGENTA = (0, 200, 60), (255, 0, 200)
_CAPTIONS = {"right": "in place", "unknown": "send the arm home to compare"}


def overlay(viewpoint: Viewpoint, camera: str, image: np.ndarray, finding: Finding) -> np.ndarray:
    """The live image (OVERLAY_SIDE, OVERLAY_SIDE, 3) under the steady outlines of training."""
    size = (OVERLAY_SIDE, OVERLAY_SIDE)
    background = cv2.resize(viewpoint.background, size, interpolation=cv2.INTER_CUBIC)
    smooth = cv2.GaussianBlur(cv2.cvtColor(background, cv2.COLOR_RGB2GRAY), (0, 0), 3)
    outlines = cv2.dilate(cv2.Canny(smooth, 12, 20, L2gradient=True), np.ones((2, 2), np.uint8))
    steady = cv2.erode(viewpoint.steadiness, np.ones((3, 3), np.uint8)) > 160
    shown = image.copy()
    drawn = outlines * cv2.resize(steady.astype(np.uint8), size) > 0
    shown[drawn] = _GREEN if finding == "right" else _MAGENTA
    advice = _CAPTIONS.get(finding, "turn it until the scene meets the lines")
    return captioned(shown, f"{camera}: {advice}")
