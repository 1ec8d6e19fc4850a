"""From one camera's messages to what a policy sees: decode, remap, crop, resize and shift."""

from typing import Any

import cv2
import numpy as np

from pes_calibration.intrinsics import Intrinsics, read_intrinsics, same_lens
from pes_calibration.remap import LensRemap
from pes_models.errors import InputError
from pes_models.robot.camera_shifts import shift_pixels
from pes_ros.observation.frames import decode_first_frame, decode_frame
from pes_ros.rig.camera import RigCamera


class ImagePreprocessor:
    """Turns one camera's messages into a policy's images.

    Making one reads the camera's calibration files, so that a bad one is refused at once.
    """

    def __init__(self, camera: RigCamera) -> None:
        self._input = camera.input
        self._shifts = camera.shifts
        self._topic = camera.topic and camera.raw_topic
        self._remap = _lens_remap(camera)
        self._last: tuple[Any, np.ndarray, np.ndarray] | None = None

    def __call__(self, message: Any) -> tuple[np.ndarray, np.ndarray]:
        """The whole RGB frame (H, W, 3), and the policy's image (size, size, 3)."""
        # A camera that is slower than the control rate gives the same message again.
        if self._last is None:
            self._last = (message, *self.of_frame(decode_first_frame(message, self._topic or "")))
        elif self._last[0] is not message:
            self._last = (message, *self.of_frame(decode_frame(message)))
        return self._last[1:]

    @property
    def imitated_lens(self) -> Intrinsics | None:
        """The lens of its frames, if that is not the camera's own."""
        return self._remap.old if self._remap else None

    def of_frame(self, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._prepared(self.remapped(frame))

    def remapped(self, frame: np.ndarray) -> np.ndarray:
        """The frame from which the crop is taken."""
        return self._remap(frame) if self._remap else frame

    def of_restored(self, frame: np.ndarray, lens: Intrinsics) -> tuple[np.ndarray, np.ndarray]:
        """As `of_frame`, for a view through `lens` that may have been redrawn at a smaller size."""
        if self._input.crop:
            size = (lens.width, lens.height)
            frame = cv2.resize(frame, size, interpolation=cv2.INTER_NEAREST_EXACT)
        # A view from before the camera was replaced has the old lens already.
        is_own = self._remap and same_lens(lens, self._remap.new)
        return self.of_frame(frame) if is_own else self._prepared(frame)

    def _prepared(self, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        image = self._input.prepare(frame)
        if not self._shifts:
            return frame, image
        # Shifted at its own size, the image is what a simulated camera of that name gives.
        return self._with_shifted_crop(frame), shift_pixels(image, self._shifts)

    def _with_shifted_crop(self, frame: np.ndarray) -> np.ndarray:
        """Guides and overlays enlarge this region, and must line up with the policy's image."""
        x, y, width, height = self._input.region(*frame.shape[:2])
        crop, shifted = np.s_[y : y + height, x : x + width], frame.copy()
        shifted[crop] = shift_pixels(frame[crop], self._shifts)
        return shifted


def _lens_remap(camera: RigCamera) -> LensRemap | None:
    if not (camera.intrinsics and camera.look_like):
        return None
    new, old = (
        read_intrinsics(one, camera.raw_topic) for one in (camera.intrinsics, camera.look_like)
    )
    remap = LensRemap(new, old)
    if shortfall := remap.shortfall(camera.input.region(old.height, old.width)):
        raise InputError(f"Camera '{camera.name}' cannot look like the old one: {shortfall}.")
    return remap
