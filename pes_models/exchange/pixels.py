"""Brings frames of any usual layout and type to a camera's stored form."""

from collections.abc import Iterable

import numpy as np

from pes_models.dataset.full_frames import FrameCompressor
from pes_models.exchange.depth import depth_error, is_grey
from pes_models.exchange.importer import FieldError
from pes_models.robot.preprocess import Camera

# Smaller arrays are stacks of matrices, such as the poses of objects or cameras.
_LEAST_SIDE = 8
# Resizing with a sharp filter overshoots the range 0 to 1.
_OVERSHOOT = 0.3
_ROUNDING_LEVELS = 0.1


def frame_size(shape: tuple[int, ...]) -> tuple[int, int] | None:
    """The (height, width) of a colour frame with channels first or last, or None for no such."""
    if len(shape) != 3 or not (shape[2] in (3, 4) or shape[0] == 3):
        return None
    height, width = shape[:2] if shape[2] in (3, 4) else shape[1:]
    return (height, width) if min(height, width) >= _LEAST_SIDE else None


def stored_images(
    frames: Iterable[np.ndarray], camera: Camera, steps: int, key: str, full: FrameCompressor
) -> np.ndarray:
    """uint8 RGB (steps, size, size, 3). The frames pass through `full` one at a time."""
    images = np.empty((steps, camera.size, camera.size, 3), np.uint8)
    count = 0
    for count, frame in enumerate(frames, 1):
        if count > steps:
            raise FieldError(key, f"has more frames than the {steps} steps")
        rgb = _rgb8(frame, key, count - 1)
        images[count - 1] = camera.prepare(rgb)
        full.add({camera.name: rgb})
    if count < steps:
        raise FieldError(key, f"has {count} frames for {steps} steps")
    return images


def _rgb8(frame: np.ndarray, key: str, step: int) -> np.ndarray:
    frame = frame[..., :3] if frame.shape[2] in (3, 4) else frame.transpose(1, 2, 0)
    if frame.dtype == np.uint8:
        return np.ascontiguousarray(frame)
    if not np.isfinite(frame).all():
        raise FieldError(key, f"holds a NaN or an infinity at step {step}")
    low, high = float(frame.min()), float(frame.max())
    scale = 255 if frame.dtype.kind == "f" and high <= 1 + _OVERSHOOT else 1
    levels = frame.astype(np.float32, order="C") * scale
    rounded = np.rint(levels).clip(0, 255)
    # A grey camera's values are whole levels, and depth's are not.
    if high > low and is_grey(frame) and np.abs(levels - rounded).max() > _ROUNDING_LEVELS:
        raise depth_error(key)
    if low < -_OVERSHOOT or high > 255.01:
        raise FieldError(
            key, f"runs from {low:.3g} to {high:.3g} at step {step}, not within 0 to 1 or 0 to 255"
        )
    return rounded.astype(np.uint8)
