"""Image messages as RGB arrays. They are read by field name, so bag readers' messages work too."""

from typing import Any

import cv2
import numpy as np

from pes_models.errors import InputError, require_choice
from pes_models.image_file import decode_image

_ENCODINGS: dict[str, tuple[int, int | None]] = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
    "bayer_rggb8": (1, cv2.COLOR_BayerRGGB2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerBGGR2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGBRG2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGRBG2RGB),
}


def decode_frame(message: Any) -> np.ndarray:
    """An Image or CompressedImage as uint8 RGB (height, width, 3). It may share its memory."""
    data = np.frombuffer(message.data, dtype=np.uint8)
    if not hasattr(message, "encoding"):
        bgr = decode_image(data, "A compressed image")
        if bgr is None:
            raise InputError(f"A compressed image ('{message.format}') cannot be decoded.")
        return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
    channels, conversion = _ENCODINGS[require_choice("encoding", message.encoding, _ENCODINGS)]
    height, width, step = message.height, message.width, message.step
    half_a_pair = channels == 2 and width % 2
    if (
        not data.size
        or data.size != height * step
        or not 0 < width * channels <= step
        or half_a_pair
    ):
        raise InputError(
            f"An image of {width}x{height} {message.encoding} with rows of {step} bytes "
            f"cannot have {data.size} bytes. Check the camera's driver."
        )
    pixels = data.reshape(height, step)[:, : width * channels].reshape(height, width, channels)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
