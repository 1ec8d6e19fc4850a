"""Finds encoders, in a folder of policies, that were trained on the view a camera now has."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pes_calibration.drift.reference import Reference
from pes_models.config.manifest import Manifest, read_manifest, read_views
from pes_models.errors import InputError
from pes_models.evaluation.check_record import recorded_verdict
from pes_models.evaluation.verdict import judged_slots
from pes_models.files.model_folder import MANIFEST_FILE
from pes_models.robot.geometry import Pose

_DEPTHS = ("", "*/", "*/*/")
_MOST_NAMED = 3


@dataclass(frozen=True, eq=False)
class StoredEncoder:
    """One slot of a stored policy.

    Attributes:
        holders: The ids of its policy and of the one that it was stitched from.
        judged: Whether a verdict on its policy is one on it. A repair's is on the new encoders.
        bad: Whether `pes check` has judged it bad, in this policy or another.
    """

    policy: Path
    slot: int
    anchor_set: str
    reference: Reference
    holders: tuple[str, ...]
    judged: bool
    bad: bool = False

    def obstacle(self, base: Manifest, slot: int) -> str | None:
        """Why `pes stitch` could not put it in that slot of the base policy."""
        if self.anchor_set != base.encoders[slot - 1].anchor_set:
            return "its anchor set differs"
        return None if self.slot == slot else f"it is not a slot {slot} encoder"


class EncoderLibrary:
    """The policies in a folder and two levels below it. Each is read once, until it changes."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Set `policies` to a folder of policies.")
        self._folder = folder.resolve()
        self._known: dict[tuple[Path, int], list[StoredEncoder]] = {}

    def fitting(self, image: np.ndarray, pose: Pose, gripper_width_m: float) -> list[StoredEncoder]:
        return [
            encoder
            for encoder in _with_verdicts(self._encoders())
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


def usable(fitting: list[StoredEncoder], base: Manifest, slot: int) -> tuple[str, ...]:
    """The folders of the first few policies whose encoder can go into that slot."""
    sound = [one for one in fitting if not (one.bad or one.obstacle(base, slot))]
    return tuple(str(one.policy) for one in sound[:_MOST_NAMED])


def advice(fitting: list[StoredEncoder], base: Manifest, slot: int) -> str:
    """A sentence on each of the most useful encoders, to follow a fault's message."""
    sentences = []
    sound = [encoder for encoder in fitting if not encoder.bad]
    for encoder in sorted(sound, key=lambda one: bool(one.obstacle(base, slot)))[:_MOST_NAMED]:
        obstacle = encoder.obstacle(base, slot)
        use = (
            f", but cannot be stitched in: {obstacle}"
            if obstacle
            else f": stitch it in, or set the policy node's `encoder` to {encoder.policy}:{slot}"
        )
        sentences.append(f". Slot {encoder.slot} of {encoder.policy} fits this view{use}")
    if fitting and not sound:
        return ". Every stored encoder for its new view was judged bad by `pes check`"
    return "".join(sentences)


def _with_verdicts(encoders: list[StoredEncoder]) -> list[StoredEncoder]:
    """Read afresh, as a check may run at any time. An `ok` outweighs a `bad` from elsewhere."""
    verdicts = {
        one: one.judged and recorded_verdict(one.policy, one.holders[0]) for one in encoders
    }
    bad = {(held, one.slot) for one in encoders if verdicts[one] == "bad" for held in one.holders}
    return [
        replace(one, bad=verdicts[one] != "ok" and any((h, one.slot) in bad for h in one.holders))
        for one in encoders
    ]


def _read_encoders(policy: Path) -> list[StoredEncoder]:
    manifest = read_manifest(policy)
    pairs = zip(manifest.encoders, read_views(policy), strict=True)
    return [
        StoredEncoder(
            policy,
            slot,
            spec.anchor_set,
            Reference(view, any_look=spec.survives_any_look),
            holders=(manifest.id, str(spec.origin.get("stitched_from", manifest.id))),
            judged=slot in judged_slots(manifest),
        )
        for slot, (spec, view) in enumerate(pairs, start=1)
    ]
