"""The pixel layouts of sensor_msgs' image encodings."""

import re
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from pes_models.errors import InputError, require_choice

DEPTH = re.compile(r"(16[US]|32[FS]|64F)C1?", re.IGNORECASE)


@dataclass(frozen=True)
class Encoding:
    """The pixel layout of one image encoding.

    `planes` is the data's size over that of its first plane. `pairs` share their colour.
    """

    channels: int
    conversion: int | None
    bits: int = 8
    planes: float = 1
    pairs: bool = False

    @property
    def is_grey(self) -> bool:
        return self.conversion == cv2.COLOR_GRAY2RGB

    def rgb(self, pixels: np.ndarray) -> np.ndarray:
        if self.bits == 16:
            pixels = (pixels >> 8).astype(np.uint8)
        return pixels if self.conversion is None else cv2.cvtColor(pixels, self.conversion)


_LAYOUTS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerRGGB2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerBGGR2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGBRG2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGRBG2RGB),
}
_ENCODINGS = {
    **{f"{name}{bits}": Encoding(*one, bits) for name, one in _LAYOUTS.items() for bits in (8, 16)},
    "uyvy": Encoding(2, cv2.COLOR_YUV2RGB_UYVY, pairs=True),
    "yuyv": Encoding(2, cv2.COLOR_YUV2RGB_YUY2, pairs=True),
    "nv12": Encoding(1, cv2.COLOR_YUV2RGB_NV12, planes=1.5, pairs=True),
    "nv21": Encoding(1, cv2.COLOR_YUV2RGB_NV21, planes=1.5, pairs=True),
    "nv24": Encoding(1, cv2.COLOR_YUV2RGB_YUY2, planes=3),
}
# OpenCV's types say nothing of colour. Those who send them have OpenCV's order.
_OTHER_NAMES = {
    "yuv422": "uyvy",
    "yuv422_yuy2": "yuyv",
    "8uc": "mono8",
    "8uc1": "mono8",
    "8uc3": "bgr8",
    "8uc4": "bgra8",
    "16uc3": "bgr16",
    "16uc4": "bgra16",
}


def not_colour(what: str) -> InputError:
    """The error for depth images."""
    return InputError(f"Its images are depth ('{what}'), not colour. Use the colour topic.")


def encoding_named(name: str) -> Encoding:
    """The layout of a colour encoding. Any other raises InputError."""
    if DEPTH.fullmatch(name):
        raise not_colour(name)
    known = _OTHER_NAMES.get(name.lower(), name.lower())
    return _ENCODINGS[
        require_choice("encoding", known if known in _ENCODINGS else name, _ENCODINGS)
    ]


def raw_rgb(message: Any) -> np.ndarray:
    """An Image's picture, as uint8 (height, width, 3)."""
    encoding, data = encoding_named(message.encoding), np.frombuffer(message.data, dtype=np.uint8)
    height, width, step = message.height, message.width, message.step
    rows, row_bytes = height * encoding.planes, width * encoding.channels * encoding.bits // 8
    if step == width * encoding.planes and data.size == height * step and encoding.planes > 1:
        step = width  # Some drivers give the size of all planes over the height.
    if (
        not data.size
        or data.size != rows * step
        or not 0 < row_bytes <= step
        or rows % 1
        or (encoding.pairs and width % 2)
    ):
        raise InputError(
            f"An image of {width}x{height} {message.encoding} with rows of {step} bytes "
            f"cannot have {data.size} bytes. Check the camera's driver."
        )
    if encoding.planes == 3:
        return encoding.rgb(_as_yuyv(data, height, width, step))[:, ::2].copy()
    pixels = data.reshape(-1, step)[:, :row_bytes]
    if encoding.bits == 16:
        pixels = pixels.view(">u2" if message.is_bigendian else "<u2")
    return encoding.rgb(pixels.reshape(-1, width, encoding.channels))


def _as_yuyv(data: np.ndarray, height: int, width: int, step: int) -> np.ndarray:
    """NV24 with each pixel doubled: OpenCV's own conversion from 4:4:4 has another range."""
    luma = data[: height * step].reshape(height, step)[:, :width]
    chroma = data[height * step :].reshape(height, 2 * step)[:, : 2 * width]
    return np.dstack([luma.repeat(2, axis=1), chroma])
