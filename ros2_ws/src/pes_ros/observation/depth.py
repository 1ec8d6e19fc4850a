"""Depth messages as millimetres. They are read by field name, like the colour messages."""

import struct
from typing import Any

import cv2
import numpy as np

from pes_models.errors import InputError
from pes_models.files.image_file import decode_image

_TYPES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}
# compressed_depth_image_transport sends an enum and two factors before its PNG.
_HEADER = struct.Struct("<iff")
# Some drivers mark a missing value with the largest one.
_NO_VALUE_MM = np.iinfo(np.uint16).max


def decode_depth_mm(message: Any) -> np.ndarray:
    """An Image or a compressedDepth message as uint16 (height, width). 0 is no measurement."""
    values = _raw(message) if hasattr(message, "encoding") else _compressed(message)
    if values.dtype.kind == "f":
        values = np.rint(values.clip(0, 100) * 1000)
    return np.where(values < _NO_VALUE_MM, values, 0).astype(np.uint16, copy=False)


def _type_of(encoding: str) -> str:
    if encoding.lower() not in _TYPES:
        raise InputError(
            f"Its images are '{encoding}', not 16UC1 millimetres or 32FC1 metres. "
            "Correct depth_topic."
        )
    return _TYPES[encoding.lower()]


def _raw(message: Any) -> np.ndarray:
    kind = np.dtype((">" if message.is_bigendian else "<") + _type_of(message.encoding))
    data, row_bytes = np.frombuffer(message.data, np.uint8), message.width * kind.itemsize
    if not 0 < row_bytes <= message.step or not 0 < data.size == message.height * message.step:
        raise InputError(
            f"An image of {message.width}x{message.height} {message.encoding} with rows of "
            f"{message.step} bytes cannot have {data.size} bytes. Check the camera's driver."
        )
    return data.reshape(-1, message.step)[:, :row_bytes].view(kind)


def _compressed(message: Any) -> np.ndarray:
    encoding, _, transport = message.format.partition(";")
    in_metres, data = _type_of(encoding.strip()) == "f4", np.frombuffer(message.data, np.uint8)
    values = None
    if "compressedDepth" in transport and "rvl" not in transport and data.size > _HEADER.size:
        values = decode_image(data[_HEADER.size :], "A depth image", cv2.IMREAD_UNCHANGED)
    if values is None or values.ndim != 2 or values.dtype != np.uint16:
        raise InputError(
            f"A depth image ('{message.format}') cannot be decoded. Use the raw topic, or "
            "compressedDepth with the format png."
        )
    if not in_metres:
        return values
    _, scale, offset = _HEADER.unpack_from(data.data)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(values > 0, scale / (values.astype(np.float32) - offset), 0)
