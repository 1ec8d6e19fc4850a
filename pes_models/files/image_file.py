"""Decodes a JPEG, PNG or similar image, once its header shows that it is within the limits."""

import io

import cv2
import numpy as np
from PIL import Image

from pes_models.errors import InputError
from pes_models.files.lfs import require_content
from pes_models.files.limits import MAX_FRAME_SIDE, require_frame


def decode_image(data: np.ndarray, where: str, flags: int = cv2.IMREAD_COLOR) -> np.ndarray | None:
    """The BGR image, or None if `data` is none. `cv2.imdecode` alone has no limit on size."""
    try:
        with Image.open(io.BytesIO(data.data)) as header:
            width, height = header.size
    except Image.DecompressionBombError:
        raise InputError(
            f"{where}: the image is far beyond the limit of {MAX_FRAME_SIDE} pixels a side. "
            "Check the file for damage."
        ) from None
    except (OSError, ValueError):
        require_content(data.tobytes(), where)
        return None
    require_frame(height, width, where)
    return cv2.imdecode(data, flags)
