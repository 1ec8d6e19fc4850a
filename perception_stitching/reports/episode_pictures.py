"""A dataset's episodes as a contact sheet or a video."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from perception_stitching.reports.health import outcome
from pes_models.dataset.episode import Episode, Setup
from pes_models.dataset.gaps import gap_steps
from pes_models.files.video import captioned, resized, tiled, video_writer
from pes_models.progress import Progress

MAX_SHEET_EPISODES = 500
_MOMENTS = 5
_THUMBNAIL = 84
_PANEL = 336
_PANELS_ACROSS = 4
_DAMAGED_RGB = (150, 30, 30)


@dataclass(frozen=True)
class Clip:
    """An episode to draw. `episode` is None if its file is damaged."""

    position: int
    file: Path
    episode: Episode | None

    @property
    def caption(self) -> str:
        return f"{self.position}: {self.file.name}, {outcome(self.episode)}"


def contact_sheet(clips: Sequence[Clip], setup: Setup, progress: Progress) -> np.ndarray:
    """A block for each episode: a row for each camera, from its first step to its last."""
    blocks = []
    for clip in clips:
        if episode := clip.episode:
            steps = np.linspace(0, len(episode) - 1, _MOMENTS).round().astype(int)
            frames = (frame for images in episode.images.values() for frame in images[steps])
            tiles = [resized(frame, _THUMBNAIL) for frame in frames]
            gaps = len(gap_steps(episode))
            caption = f"{clip.caption}, {len(episode)} steps" + f", gaps: {gaps}" * bool(gaps)
        else:
            tiles, caption = [_card(_THUMBNAIL)] * _MOMENTS * len(setup.cameras), clip.caption
        blocks.append(captioned(tiled(tiles, _MOMENTS), caption))
        progress("Drawing", len(blocks), len(clips))
    height, width = blocks[0].shape[:2]
    return tiled(blocks, math.ceil(math.sqrt(len(blocks) * height / width)), gap=6)


def write_video(clips: Sequence[Clip], setup: Setup, path: Path, progress: Progress) -> None:
    """Write a frame for each step, with the cameras side by side."""
    with video_writer(path, setup.actions.rate_hz) as add:
        for done, clip in enumerate(clips, start=1):
            for images, note in _steps(clip, setup):
                named = zip(images, setup.camera_names, strict=True)
                panels = [captioned(resized(image, _PANEL), name) for image, name in named]
                add(captioned(tiled(panels, _PANELS_ACROSS), clip.caption + note))
            progress("Filming", done, len(clips))


def _steps(clip: Clip, setup: Setup) -> Iterator[tuple[Sequence[np.ndarray], str]]:
    if not (episode := clip.episode):
        yield from [([_card(_PANEL)] * len(setup.cameras), "")] * math.ceil(setup.actions.rate_hz)
        return
    for step, images in enumerate(zip(*episode.images.values(), strict=True)):
        note = f", step {step:3}, {episode.stamps_s[step] - episode.stamps_s[0]:5.2f} s"
        if episode.replay:
            note += f", {1000 * episode.replay.position_error_m[step]:4.1f} mm off"
        yield images, note


def _card(side: int) -> np.ndarray:
    return np.full((side, side, 3), _DAMAGED_RGB, np.uint8)
