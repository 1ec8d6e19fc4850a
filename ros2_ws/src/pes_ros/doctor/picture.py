"""A picture of what each camera sees, and of what the policy gets from it."""

from collections.abc import Mapping

import cv2
import numpy as np

from pes_models.files.video import captioned
from pes_ros.rig.camera import RigCamera

_HEIGHT = 336
_CROP_COLOUR = (0, 255, 0)


def contact_sheet(seen: Mapping[RigCamera, tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """A row of RGB for each camera: its policy image enlarged, then its frame with the crop."""
    rows = [_row(camera, frame, image) for camera, (frame, image) in seen.items()]
    width = max(row.shape[1] for row in rows)
    return np.vstack([np.pad(row, ((0, 0), (0, width - row.shape[1]), (0, 0))) for row in rows])


def _row(camera: RigCamera, frame: np.ndarray, image: np.ndarray) -> np.ndarray:
    height, width = frame.shape[:2]
    scale, region = _HEIGHT / height, camera.input.region(height, width)
    whole = cv2.resize(frame, (round(width * scale), _HEIGHT), interpolation=cv2.INTER_AREA)
    cv2.rectangle(whole, [round(side * scale) for side in region], _CROP_COLOUR, 2)
    enlarged = cv2.resize(image, (_HEIGHT, _HEIGHT), interpolation=cv2.INTER_NEAREST)
    return np.hstack(
        [
            captioned(enlarged, f"{camera.name}: the policy's {camera.size}x{camera.size}"),
            captioned(whole, f"{width}x{height}, crop: {list(region)}"),
        ]
    )
