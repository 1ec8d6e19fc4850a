"""The same moments under two cameras: with each encoder's keypoints, and at the anchors."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from perception_stitching.reports.paired_frames import PairedFrames, spread
from pes_models.anchors.anchor_set import AnchorSet
from pes_models.dataset.pairing import Pair
from pes_models.evaluation.encoder_probe import Probe
from pes_models.files.video import captioned, resized, tiled

_EPISODES = 3
_MOMENTS = 6
_PANEL = 252
_THUMBNAIL = 84
_RANK_RGB = (
    (230, 25, 75),
    (0, 130, 255),
    (255, 215, 0),
    (40, 200, 80),
    (240, 50, 230),
    (0, 230, 230),
    (255, 130, 30),
    (145, 60, 220),
)


def keypoint_sheet(
    frames: Sequence[PairedFrames], cameras: Sequence[str], probes: Sequence[Probe]
) -> np.ndarray:
    """For a few episodes, a row for each encoder, from the first step to the last."""
    blocks = []
    for index in spread(len(frames), _EPISODES):
        chosen, panels = frames[index], []
        moments = spread(len(chosen.steps), _MOMENTS)
        for side, (camera, probe) in enumerate(zip(cameras, probes, strict=True)):
            images = chosen.images(side, camera)
            for moment in moments:
                panel = _overlay(images[moment], probe.pixels[index][moment], probe.influence)
                panels.append(captioned(panel, f"{camera}, step {chosen.steps[moment]}"))
        title = f"Episode {chosen.pair.source.source_id}"
        blocks.append(captioned(tiled(panels, len(moments)), title))
    return tiled(blocks, 1, gap=10)


def anchor_sheet(
    pairs: Sequence[Pair], cameras: Sequence[str], anchors: AnchorSet
) -> np.ndarray | None:
    """Each anchor under both cameras, with its replay error. None if the pairs hold no anchor."""
    wanted, tiles = anchors.steps_by_episode(), {}
    for pair in pairs:
        name, sides = pair.source.source_id, (pair.source, pair.replay)
        if steps := [step for step in wanted.get(name, ()) if step < len(pair.source)]:
            images = [one.images[camera] for one, camera in zip(sides, cameras, strict=True)]
            for step in steps:
                both = np.hstack([resized(frames[step], _THUMBNAIL) for frames in images])
                errors_m = [one.replay.position_error_m[step] for one in sides if one.replay]
                note = f": {1000 * max(errors_m):.1f} mm off" if errors_m else ""
                tiles[name, step] = (both, note)
    ordered = [
        captioned(tiles[frame][0], f"{number}{tiles[frame][1]}")
        for number, frame in enumerate(anchors.frames)
        if frame in tiles
    ]
    return tiled(ordered, math.ceil(math.sqrt(len(ordered) / 1.5)), gap=6) if ordered else None


def _overlay(image: np.ndarray, pixels: np.ndarray, influence: np.ndarray) -> np.ndarray:
    """The most influential keypoints are rings, sized by influence. The rest are dots."""
    panel = resized(image, _PANEL)
    centres = ((pixels + 0.5) * _PANEL / len(image) - 0.5).round().astype(int).tolist()
    strength = np.sqrt(influence / max(influence.max(), 1e-12))
    for rank, keypoint in reversed(list(enumerate(np.argsort(-influence)))):
        leads = rank < len(_RANK_RGB)
        radius = round(3 + 5 * strength[keypoint]) if leads else 1
        colour = _RANK_RGB[rank] if leads else (255, 255, 255)
        cv2.circle(panel, centres[keypoint], radius, (0, 0, 0), 3 if leads else 2, cv2.LINE_AA)
        cv2.circle(panel, centres[keypoint], radius, colour, 2 if leads else -1, cv2.LINE_AA)
    return panel
