"""From camera frames and robot state to network inputs, for training and control alike."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from pes_models.errors import InputError

DEFAULT_IMAGE_SIZE = 84
STATE_SIZE = 9


@dataclass(frozen=True)
class Camera:
    """A camera's name, the side of its square input image, and the region that is taken from it.

    `crop` is (x, y, width, height) in the camera's pixels. Without it, the central square is used.
    """

    name: str
    size: int = DEFAULT_IMAGE_SIZE
    crop: tuple[int, int, int, int] | None = None

    def region(self, frame_height: int, frame_width: int) -> tuple[int, int, int, int]:
        """The (x, y, width, height) that the policy sees of a frame of this size."""
        if self.crop is None:
            side = min(frame_height, frame_width)
            return (frame_width - side) // 2, (frame_height - side) // 2, side, side
        x, y, width, height = self.crop
        if x + width > frame_width or y + height > frame_height:
            raise InputError(
                f"Camera '{self.name}': the crop {list(self.crop)} does not fit its "
                f"{frame_width}x{frame_height} image. Change the crop or the resolution."
            )
        return self.crop

    def least_frame(self, frame_height: int, frame_width: int) -> tuple[int, int]:
        """The smallest (height, width) to which such a frame can shrink and still fill `size`."""
        scale = min(self.size / min(self.region(frame_height, frame_width)[2:]), 1)
        return math.ceil(round(frame_height * scale, 6)), math.ceil(round(frame_width * scale, 6))

    def prepare(self, frame: np.ndarray) -> np.ndarray:
        """Crop and resize a uint8 frame (H, W, channels) to (size, size, channels)."""
        x, y, width, height = self.region(*frame.shape[:2])
        region = frame[y : y + height, x : x + width]
        return cv2.resize(region, (self.size, self.size), interpolation=cv2.INTER_AREA)


def state_vector(
    pose: np.ndarray, gripper_width_m: np.ndarray | float, reference_quaternion: np.ndarray
) -> np.ndarray:
    """The float32 state (..., 9) of poses (..., 7) and widths: position, quaternion, fingers.

    Of q and -q, the one nearer `reference_quaternion` is used. The usual rule, w >= 0, would flip
    all the time, because a gripper that points down has w near 0.
    """
    quaternion = pose[..., 3:]
    sign = np.where(quaternion @ reference_quaternion < 0, -1.0, 1.0)[..., None]
    finger = np.asarray(gripper_width_m)[..., None] / 2
    parts = [pose[..., :3], sign * quaternion, finger, -finger]
    return np.concatenate(parts, axis=-1, dtype=np.float32)
