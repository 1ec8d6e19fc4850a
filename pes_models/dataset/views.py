"""What one camera saw in training, in a few small pictures that travel with its encoder."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import cv2
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from pes_models.dataset.episode import Episode
from pes_models.dataset.mount import difference, is_wrist_camera, shows_scenery
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose

SIDE = 84
"""The camera monitor judges pictures at this size."""

SlotSnapshot = Callable[[Sequence[Episode], str], bytes | None]
"""Gives a policy's snapshot of a camera, if the episodes that were learnt from have one."""

_EPISODES = (10, 24)
_FRAMES_READ = 3000
_FRAMES_KEPT = 60
_FRAMES_PER_EPISODE = (6, 15)
_M_PER_RAD = 0.1
_SAME_COLOUR = 20
_SAME_WIDTH_M = 0.003
_LEAST_HOME_RADIUS = (0.001, 0.004)


@dataclass(frozen=True, eq=False)
class ViewSummary:
    """A summary of one camera's view, in pictures of the size of its prepared images.

    Attributes:
        background: uint8 RGB (size, size, 3), each pixel's usual colour.
        steadiness: uint8 (size, size), how often a pixel has that colour. 255 is always.
        home_background, home_steadiness: The same for the episodes' first frames.
        home_pose: (7,) where the tool usually is in those, and `home_width_m` the opening.
        home_radius: (2,) how far from that pose it is, in metres and in radians.
        reach_m: (2, 3) the corners of the box in which the tool moved.
        least_detail: The lowest `edge_strength` of the frames.
        on_wrist: Whether the camera rides on the arm.
        episodes: How many episodes were sampled.
        episode_backgrounds, episode_steadiness: (E, SIDE, SIDE, 3) and (E, SIDE, SIDE), the first
            two for each sampled episode, in order. They tell whether the camera moved in between.
    """

    background: np.ndarray
    steadiness: np.ndarray
    home_background: np.ndarray
    home_steadiness: np.ndarray
    home_pose: np.ndarray
    home_width_m: float
    home_radius: np.ndarray
    reach_m: np.ndarray
    least_detail: float
    on_wrist: bool
    episodes: int
    episode_backgrounds: np.ndarray
    episode_steadiness: np.ndarray

    def at_home(self, pose: Pose, gripper_width_m: float) -> bool:
        """Whether a wrist camera should now see what it saw in the first frames."""
        home = Pose.from_array(self.home_pose)
        return bool(
            home.distance_m(pose) <= self.home_radius[0]
            and home.angle_rad(pose) <= self.home_radius[1]
            and abs(gripper_width_m - self.home_width_m) <= _SAME_WIDTH_M
        )

    def to_bytes(self) -> bytes:
        """The content of a safetensors file."""
        return save({name: np.array(value, order="C") for name, value in vars(self).items()})

    @classmethod
    def from_bytes(cls, content: bytes) -> "ViewSummary":
        try:
            tensors = load(content)
            if "episode_backgrounds" not in tensors:
                tensors |= _upgraded(tensors)
            values: list[Any] = [tensors[field.name] for field in fields(cls)]
        except (SafetensorError, KeyError) as error:
            raise InputError(
                f"The summary of a camera's view is damaged ({error}). Make the policy again."
            ) from error
        return cls(*(value if value.ndim else value.item() for value in values))


def summarise_view(episodes: Sequence[Episode], camera: str) -> ViewSummary:
    """Summarise a camera from a bounded, evenly spread sample of the usable episodes."""
    usable = [episode for episode in episodes if episode.usable]
    if not usable:
        raise InputError(f"No usable episode shows camera '{camera}'. Record or replay some.")
    count = int(np.clip(_FRAMES_READ // np.mean([len(one) for one in usable]), *_EPISODES))
    sample = [usable[index] for index in np.unique(_spread(len(usable), count))]
    each = int(np.clip(_FRAMES_KEPT // len(sample), *_FRAMES_PER_EPISODE))
    clips, noise = [], []
    for episode in sample:
        images = episode.images[camera]
        clips.append(images[_along_the_path(episode, each)])
        noise.append(_noise(images))
    frames = np.concatenate(clips)
    backgrounds, steadiness = zip(*map(_sized_background, clips), strict=True)
    positions = np.concatenate([episode.pose[:, :3] for episode in usable])
    home, radius = _usual_pose([Pose.from_array(episode.pose[0]) for episode in sample])
    return ViewSummary(
        *median_background(frames),
        *median_background(frames[::each]),
        home_pose=home.as_array(),
        home_width_m=float(np.median([episode.gripper_width_m[0] for episode in sample])),
        home_radius=radius,
        reach_m=np.array([positions.min(axis=0), positions.max(axis=0)]),
        least_detail=min(map(edge_strength, frames)),
        on_wrist=is_wrist_camera(clips, float(np.median(noise))),
        episodes=len(sample),
        episode_backgrounds=np.stack(backgrounds),
        episode_steadiness=np.stack(steadiness),
    )


def episode_background(episode: Episode, camera: str) -> tuple[np.ndarray, np.ndarray]:
    """One episode's background (SIDE, SIDE, 3) and steadiness (SIDE, SIDE)."""
    return _sized_background(
        episode.images[camera][_along_the_path(episode, _FRAMES_PER_EPISODE[1])]
    )


def edge_strength(image: np.ndarray) -> float:
    """How strong the strongest edges of an RGB image are, in grey levels."""
    grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (28, 28), None, 0, 0, cv2.INTER_AREA)
    edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return float(np.sort(edges, axis=None)[-24])


def _spread(length: int, count: int) -> np.ndarray:
    return np.linspace(0, length - 1, count).round().astype(int)


def _along_the_path(episode: Episode, count: int) -> np.ndarray:
    """Steps from the first on, evenly spread by travel, so that a waiting arm is no background."""
    position, quaternion = episode.pose[:, :3], episode.pose[:, 3:]
    turns_rad = 2 * np.arccos(np.abs((quaternion[1:] * quaternion[:-1]).sum(axis=1)).clip(max=1))
    steps_m = np.linalg.norm(np.diff(position, axis=0), axis=1) + _M_PER_RAD * turns_rad
    path_m = np.cumsum([0, *(steps_m + 1e-6)])
    return np.searchsorted(path_m, np.linspace(0, path_m[-1], count))


def _sized(images: Iterable[np.ndarray]) -> np.ndarray:
    return np.stack([cv2.resize(one, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for one in images])


def _sized_background(clip: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return median_background(_sized(clip))


def _upgraded(old: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """What a summary from before `episode_backgrounds` lacks, or has wrong.

    Its `on_wrist` says only that most pixels changed, which is so for most real cameras.
    """
    steady = old["steadiness"] >= 0.9 * old["home_steadiness"]
    return {
        "on_wrist": np.array(
            old["on_wrist"] and not shows_scenery(old["home_background"], old["background"], steady)
        ),
        # Each first frame adds at most one level.
        "episodes": np.array(np.count_nonzero(np.unique(old["home_steadiness"]))),
        "episode_backgrounds": _sized([old["background"]]),
        "episode_steadiness": _sized([old["steadiness"]]),
    }


def _noise(images: np.ndarray) -> float:
    """How much the usual pixel changes in the calmest step that brought a new frame."""
    steps = _spread(len(images), 12)[1:]
    changes = (difference(images[step - 1], images[step]) for step in steps)
    return min((float(np.median(change)) for change in changes if change.any()), default=0.0)


def median_background(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median of frames (N, size, size, 3), and how often each pixel is near it."""
    background = np.sort(frames, axis=0, kind="stable")[len(frames) // 2].copy()
    level = max(background.mean(), 1.0)
    # Light changes between episodes, which must not make a bright pixel seem unsteady.
    relit = (cv2.convertScaleAbs(frame, alpha=level / max(frame.mean(), 1.0)) for frame in frames)
    near = [
        np.minimum(difference(frame, background), difference(other, background)) <= _SAME_COLOUR
        for frame, other in zip(frames, relit, strict=True)
    ]
    return background, (255 * np.mean(near, axis=0)).round().astype(np.uint8)


def _usual_pose(poses: list[Pose]) -> tuple[Pose, np.ndarray]:
    """The most central pose, and the distance and angle that hold all but stray ones."""
    gaps = np.array([[(a.distance_m(b), a.angle_rad(b)) for b in poses] for a in poses])
    central = int((gaps / _LEAST_HOME_RADIUS).sum(axis=(1, 2)).argmin())
    radius = np.minimum(1.5 * gaps[central].max(axis=0), 3 * np.median(gaps[central], axis=0))
    return poses[central], np.maximum(radius, _LEAST_HOME_RADIUS)
