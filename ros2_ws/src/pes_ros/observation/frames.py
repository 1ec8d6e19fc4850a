"""Image messages as RGB arrays. They are read by field name, so bag readers' messages work too."""

import re
import struct
import zlib
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from pes_models.errors import InputError
from pes_models.files.image_file import decode_image
from pes_models.files.limits import require_frame
from pes_ros.observation.encodings import DEPTH, encoding_named, not_colour, raw_rgb

# image_transport writes "bayer_rggb8; png compressed " or "rgb8; jpeg compressed bgr8".
_FORMAT = re.compile(r"\s*(\w+)\s*;\s*\w+ compressed\b\s*(\w*)")
_DEPTH_TOPIC = re.compile(r"depth(?!_?cam)[^/]*(/[^/]*)?$", re.IGNORECASE)
_ZSTD_HEADER = struct.Struct("<II?II")
_MOST_BYTES_A_PIXEL = 16


def decode_frame(message: Any) -> np.ndarray:
    """An Image or CompressedImage as uint8 RGB (height, width, 3). It may share its memory."""
    return _decoded(message)[0]


def decode_first_frame(message: Any, topic: str) -> np.ndarray:
    """Decode a frame, and refuse depth that only its brightness or its topic gives away."""
    rgb, name = _decoded(message)
    encoding = encoding_named(name)
    if encoding.is_grey and _DEPTH_TOPIC.search(topic):
        raise not_colour(f"{name}, on a depth topic")
    # Depth in millimetres stays below a quarter of the range, but for its mark for no value.
    if encoding.bits == 16 and 0 < rgb[rgb < 255].max(initial=0) < (64 if encoding.is_grey else 16):
        raise InputError(
            f"Its {name} images fill only the low bits, like depth or a 12-bit sensor's raw "
            "values. Use the colour topic, or set the driver to 8 bits."
        )
    return rgb


def _decoded(message: Any) -> tuple[np.ndarray, str]:
    """The picture, and the encoding that its pixels had."""
    if not hasattr(message, "encoding") and message.format == "zstd":
        message = _unpacked(message)
    if hasattr(message, "encoding"):
        return raw_rgb(message), message.encoding
    original = message.format.partition(";")[0].strip()
    if "compressedDepth" in message.format or DEPTH.fullmatch(original):
        raise not_colour(message.format)
    data = np.frombuffer(message.data, dtype=np.uint8)
    pixels = decode_image(data, "A compressed image", cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise InputError(
            f"A compressed image ('{message.format}') cannot be decoded. Publish JPEG, PNG, TIFF "
            "or raw images."
        )
    name = _stored_encoding(message.format, pixels)
    return encoding_named(name).rgb(pixels), name


def _stored_encoding(text: str, pixels: np.ndarray) -> str:
    """What a file's pixels are, as OpenCV reads them, by its message's format."""
    original, converted = match.groups() if (match := _FORMAT.match(text.lower())) else ("", "")
    channels, bits = pixels.size // (pixels.shape[0] * pixels.shape[1]), 8 * pixels.itemsize
    if pixels.dtype.kind != "u" or bits > 16 or (channels == 1 and bits == 16 and not original):
        raise not_colour(f"{text}, with {channels} channel of {pixels.dtype}")
    if channels > 1:
        order = "rgb" if (converted or original).startswith("rgb") else "bgr"
        return f"{order}{'a' * (channels == 4)}{bits}"
    if not original.startswith("bayer_"):
        return f"mono{bits}"
    if converted:
        raise InputError(
            f"Its Bayer images lost their colour in compression ('{text}'). Use the raw topic, "
            "or set image_transport's format to png."
        )
    return f"{original.rstrip('0123456789')}{bits}"


def _unpacked(message: Any) -> Any:
    """zstd_image_transport sends an Image's fields and then, despite its name, a zlib stream."""
    data = memoryview(message.data)
    try:
        height, width, is_bigendian, step, letters = _ZSTD_HEADER.unpack_from(data)
        require_frame(height, width, "A compressed image")
        encoding, packed = data[_ZSTD_HEADER.size :][:letters], data[_ZSTD_HEADER.size + letters :]
        unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
        return SimpleNamespace(
            height=height,
            width=width,
            is_bigendian=is_bigendian,
            step=step,
            encoding=str(encoding, "ascii"),
            data=unpacker.decompress(packed, height * width * _MOST_BYTES_A_PIXEL),
        )
    except (struct.error, zlib.error, UnicodeError):
        raise InputError("A compressed image ('zstd') cannot be decoded.") from None
