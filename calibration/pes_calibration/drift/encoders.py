"""Finds encoders, in a folder of policies, that were trained on the view a camera now has."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pes_calibration.drift.reference import Reference
from pes_models.errors import InputError
from pes_models.geometry import Pose
from pes_models.manifest import Manifest, read_manifest, read_views
from pes_models.model_folder import MANIFEST_FILE

_DEPTHS = ("", "*/", "*/*/")
_MOST_NAMED = 3


@dataclass(frozen=True, eq=False)
class StoredEncoder:
    policy: Path
    slot: int
    anchor_set: str
    reference: Reference

    def obstacle(self, base: Manifest, slot: int) -> str | None:
        """Why `pes stitch` could not put it in that slot of the base policy."""
        if self.anchor_set != base.encoders[slot - 1].anchor_set:
            return "its anchor set differs"
        return None if self.slot == slot else f"it is not a slot {slot} encoder"


class EncoderShelf:
    """The policies in a folder and two levels below it. Each is read once, until it changes."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Set `policies` to a folder of policies.")
        self._folder = folder.resolve()
        self._known: dict[tuple[Path, int], list[StoredEncoder]] = {}

    def fitting(self, image: np.ndarray, pose: Pose, gripper_width_m: float) -> list[StoredEncoder]:
        return [
            encoder
            for encoder in self._encoders()
            if encoder.reference.fits(
                image, encoder.reference.summary.at_home(pose, gripper_width_m)
            )
        ]

    def _encoders(self) -> list[StoredEncoder]:
        known = {}
        files = (file for depth in _DEPTHS for file in self._folder.glob(depth + MANIFEST_FILE))
        for file in sorted(files):
            # A policy has a hidden name while it is written.
            if file.parent.name.startswith("."):
                continue
            try:
                key = (file, file.stat().st_mtime_ns)
                known[key] = self._known.get(key) or _read_encoders(file.parent)
            except (InputError, OSError):
                continue
        self._known = known
        return [encoder for encoders in known.values() for encoder in encoders]


def advice(fitting: list[StoredEncoder], base: Manifest, slot: int) -> str:
    """A sentence on each of the most useful encoders, to follow a fault's message."""
    sentences = []
    for encoder in sorted(fitting, key=lambda one: bool(one.obstacle(base, slot)))[:_MOST_NAMED]:
        obstacle = encoder.obstacle(base, slot)
        use = (
            f", but cannot be stitched in: {obstacle}"
            if obstacle
            else f": stitch it in, or set the policy node's `encoder` to {encoder.policy}:{slot}"
        )
        sentences.append(f". Slot {encoder.slot} of {encoder.policy} fits this view{use}")
    return "".join(sentences)


def _read_encoders(policy: Path) -> list[StoredEncoder]:
    pairs = zip(read_manifest(policy).encoders, read_views(policy), strict=True)
    return [
        StoredEncoder(policy, slot, spec.anchor_set, Reference(view))
        for slot, (spec, view) in enumerate(pairs, start=1)
    ]
