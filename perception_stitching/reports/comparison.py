"""Two encoders on the same states."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perception_stitching.reports.paired_frames import PairedFrames
from pes_models.evaluation.encoder_probe import Probe, probe
from pes_models.evaluation.encodings import image_keypoints
from pes_models.networks.alignment import ridge_map
from pes_models.networks.encoders import Encoder
from pes_models.progress import Progress
from pes_models.robot.preprocess import Camera


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two encoders' probes, and the `replacements` for the first's outputs on the new camera.

    `unstitched` is the first encoder on the second camera, if their sizes allow it. `plain` is the
    second encoder as it is stored, and `aligned` is that after the default stitch's map.
    """

    probes: tuple[Probe, Probe]
    replacements: dict[str, list[np.ndarray]]


def compare(
    encoders: Sequence[Encoder],
    cameras: Sequence[Camera],
    frames: Sequence[PairedFrames],
    progress: Progress,
) -> Comparison:
    """Run both encoders on the paired frames."""

    def look(stage: str, encoder: Encoder, side: int) -> Probe:
        keypoints = []
        for chosen in frames:
            keypoints.append(image_keypoints(encoder, chosen.images(side, cameras[side].name)))
            progress(stage, len(keypoints), len(frames))
        return probe(encoder, keypoints, cameras[side].size)

    old, new = encoders
    first, second = look("First encoder", old, 0), look("Second encoder", new, 1)
    replacements = {}
    if cameras[0].size == cameras[1].size:
        replacements["unstitched"] = look("First encoder, second camera", old, 1).outputs
    weight, bias = ridge_map(new.anchor_outputs.numpy(), old.anchor_outputs.numpy())
    replacements["plain"] = second.outputs
    replacements["aligned"] = [outputs @ weight.T + bias for outputs in second.outputs]
    return Comparison((first, second), replacements)
