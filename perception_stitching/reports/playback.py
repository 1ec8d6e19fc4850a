"""What a player needs of a stored episode: its curves at once, and its pictures a few at a time."""

from typing import Any

import cv2
import numpy as np

from pes_models.dataset.episode import Episode
from pes_models.dataset.gaps import gap_steps
from pes_models.dataset.stored_images import StoredImages, StoredJpegs
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_models.robot.preprocess import Camera

# At 84 pixels, colour at half the resolution would smear a small object.
_JPEG = (
    *(cv2.IMWRITE_JPEG_QUALITY, 95),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)


def timeline(episode: Episode) -> dict[str, Any]:
    """The cameras' sizes, and each step's values. Motion is from the first pose, in base axes."""
    episode.validate(images=False)
    if not np.linalg.norm(episode.pose[:, 3:], axis=1).all():
        raise InputError(f"Episode {episode.id}: 'pose' holds a quaternion of zeros.")
    start = Pose.from_array(episode.pose[0])
    moved_m, turned_rad = zip(
        *(start.offset_to(Pose.from_array(one)) for one in episode.pose), strict=True
    )
    return {
        "id": episode.id,
        "cameras": [_view(episode, camera) for camera in episode.setup.cameras],
        "times_s": _listed(episode.stamps_s - episode.stamps_s[0]),
        "moved_m": _listed(np.transpose(moved_m)),
        "turned_rad": _listed(np.transpose(turned_rad)),
        "gripper_width_m": _listed(episode.gripper_width_m),
        "closing": (episode.gripper_commands > 0).tolist(),
        "gaps": gap_steps(episode).tolist(),
    }


def jpegs(episode: Episode, camera: str, start: int, stop: int) -> list[bytes]:
    """These steps' full frames as they are stored, or else their images. An empty one repeats."""
    if not 0 <= start < len(episode):
        raise InputError(f"Episode {episode.id} has no step {start}.")
    if frames := episode.full_frames.get(camera):
        assert isinstance(frames.jpegs, StoredJpegs)
        return frames.jpegs.excerpt(start, stop)
    assert isinstance(episode.images, StoredImages)
    images = episode.images.excerpt(camera, start, stop)
    steps = min(stop, len(episode)) - start
    if images.dtype != np.uint8 or images.shape[:1] + images.shape[3:] != (steps, 3):
        raise InputError(f"Episode {episode.id} lacks a colour image of '{camera}' for each step.")
    return [cv2.imencode(".jpg", image[..., ::-1], _JPEG)[1].tobytes() for image in images]


def _view(episode: Episode, camera: Camera) -> dict[str, Any]:
    """`crop` is the part of a full frame that a policy sees."""
    frames = episode.full_frames.get(camera.name)
    return {
        "name": camera.name,
        "width": frames.width if frames else camera.size,
        "height": frames.height if frames else camera.size,
        "crop": frames and camera.region(frames.height, frames.width),
    }


def _listed(values: np.ndarray) -> list[Any]:
    return values.astype(float).round(5).tolist()
