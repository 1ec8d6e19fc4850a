"""Turns a stereo camera's depth into a dense disparity image with sharp edges."""

import cv2
import numpy as np

from pes_calibration.restore.redraw.optics import Size, square

_FAR = np.float32(1e3)
_STEP = (0.022, 0.022)
"""The most that one surface changes in a pixel: a disparity, plus a share of its own."""
_EDGE = (0.02, 0.035)
"""Neighbours that differ by more than this, in the same terms, lie on different surfaces."""
_DISPARITY_OF_MM = np.append(0, 1000 / np.arange(1, 1 << 16)).astype(np.float32)
_AROUND = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y])


def disparity_of(depth_mm: np.ndarray, size: Size) -> np.ndarray:
    """float32, and 0 where there is no measurement. It samples: a mean would blur the edges."""
    depth: np.ndarray = cv2.resize(depth_mm, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return _DISPARITY_OF_MM.take(depth)


def cleaned(disparity: np.ndarray, color: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With less noise, no pixels that fly between two surfaces, and the small holes filled.

    Second comes the nearest that each pixel could be, since edges and holes leave doubt.
    """
    reach = max(round(len(disparity) / 60), 1)
    filled, at_most = _filled(_grounded(disparity), color, reach)
    smooth = cv2.medianBlur(filled, 3)
    return smooth, cv2.dilate(cv2.max(smooth, at_most), square(3))


def _grounded(disparity: np.ndarray) -> np.ndarray:
    """Without the pixels that are unlike both of their neighbours in a row, or in a column."""
    step = _STEP[0] + _STEP[1] * disparity
    flying = np.zeros(disparity.shape, bool)
    down = cv2.absdiff(disparity[1:], disparity[:-1])
    across = cv2.absdiff(disparity[:, 1:], disparity[:, :-1])
    flying[1:-1] = np.minimum(down[1:], down[:-1]) > step[1:-1]
    flying[:, 1:-1] |= np.minimum(across[:, 1:], across[:, :-1]) > step[:, 1:-1]
    return disparity * ~flying


def _filled(disparity: np.ndarray, color: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """A hole at an edge takes the neighbour that is most like it in colour."""
    holes, window = disparity == 0, square(2 * reach + 1)
    near = cv2.dilate(disparity, window)
    far = np.minimum(cv2.erode(disparity + holes * _FAR, window), near)
    result = cv2.copyTo(
        cv2.addWeighted(near, 0.5, far, 0.5, 0), holes.view(np.uint8), disparity.copy()
    )
    height, width = disparity.shape
    doubtful = np.flatnonzero(holes & (near - far > _EDGE[0] + _EDGE[1] * near))
    around = np.clip(doubtful + reach * (_AROUND @ (width, 1))[:, None], 0, height * width - 1)
    if doubtful.size:
        colors, offered = color.reshape(-1, 3), disparity.ravel().take(around)
        own = colors.take(doubtful, axis=0)[None].repeat(len(_AROUND), axis=0)
        unlike = cv2.cvtColor(cv2.absdiff(colors.take(around, axis=0), own), cv2.COLOR_RGB2GRAY)
        best = offered[(unlike + (offered == 0) * _FAR).argmin(axis=0), np.arange(doubtful.size)]
        result.ravel()[doubtful] = np.maximum(best, far.ravel()[doubtful])
    at_most = np.zeros_like(result)
    at_most.ravel()[doubtful] = near.ravel()[doubtful]
    return result, at_most
