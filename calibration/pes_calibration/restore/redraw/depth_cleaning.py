"""Turns a stereo camera's depth into a dense disparity image with sharp edges."""

import cv2
import numpy as np

from pes_calibration.restore.redraw.optics import Size, square

_FAR = np.float32(1e3)
_EDGE = 0.07
"""Neighbours whose disparities differ by this share lie on different surfaces."""
_AROUND = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y])


def disparity_of(depth_mm: np.ndarray, size: Size) -> np.ndarray:
    """float32, and 0 where there is no measurement. It samples: a mean would blur the edges."""
    depth = cv2.resize(depth_mm, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return (depth > 0) * np.float32(1000) / np.maximum(depth, 1).astype(np.float32)


def cleaned(disparity: np.ndarray, color: np.ndarray) -> np.ndarray:
    """With less noise, no pixels that fly between two surfaces, and the small holes filled."""
    reach = max(round(len(disparity) / 60), 1)
    filled = cv2.medianBlur(_filled(disparity, color, reach), 3)
    near, far = cv2.dilate(filled, square(3)), cv2.erode(filled, square(3))
    edge = np.flatnonzero((near - far > _EDGE * near) & (far > 0))
    near, far, between = (image.ravel()[edge] for image in (near, far, filled))
    filled.ravel()[edge] = np.where(2 * between > near + far, near, far)
    return filled


def _filled(disparity: np.ndarray, color: np.ndarray, reach: int) -> np.ndarray:
    """A hole takes its farthest neighbour, as a stereo shadow should, or the one most like it."""
    holes, window = disparity == 0, square(2 * reach + 1)
    near = cv2.dilate(disparity, window)
    far = np.minimum(cv2.erode(disparity + holes * _FAR, window), near)
    result = disparity + holes * far
    height, width = disparity.shape
    doubtful = np.flatnonzero(holes & (near - far > 0.5 * _EDGE * near))
    around = np.clip(doubtful + reach * (_AROUND @ (width, 1))[:, None], 0, height * width - 1)
    if doubtful.size:
        colors, offered = color.reshape(-1, 3), disparity.ravel().take(around)
        own = np.tile(colors.take(doubtful, axis=0), (len(_AROUND), 1, 1))
        unlike = cv2.cvtColor(cv2.absdiff(colors.take(around, axis=0), own), cv2.COLOR_RGB2GRAY)
        best = offered[(unlike + (offered == 0) * _FAR).argmin(axis=0), np.arange(doubtful.size)]
        result.ravel()[doubtful] = np.maximum(best, far.ravel()[doubtful])
    return result
