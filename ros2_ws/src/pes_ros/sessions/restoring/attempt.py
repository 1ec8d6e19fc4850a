"""One attempt to relocate a policy's cameras. It takes seconds, so it has a thread of its own."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pes_calibration.restore.old_snapshot import old_snapshot
from pes_calibration.restore.picture import before_and_after
from pes_calibration.restore.relocation import relocate_cameras
from pes_calibration.restore.snapshot import Snapshot
from pes_models.robot.geometry import Pose
from pes_ros.rig.schema import Rig
from pes_ros.sessions.restoring.fit import Fit, Trained, fit_to_policy


@dataclass(frozen=True, eq=False)
class Attempt:
    """Either a `fit`, or a `refusal` that says why there is none.

    `old_pose` is where the arm was in the old snapshot.
    """

    fit: Fit | None
    refusal: str = ""
    picture: np.ndarray | None = None
    old_pose: Pose | None = None


def attempt(
    source: Path, new: Snapshot, rig: Rig, trained: Trained, astray: Collection[str]
) -> Attempt:
    """`source` is the policy or a snapshot. The cameras that are `astray` must all be restored."""
    old, pairs = old_snapshot(source, new, list(trained))
    fixed = {name for name, reference in trained.items() if not reference.on_wrist}
    pairs = {name: present for name, present in pairs.items() if present in fixed}
    found = relocate_cameras(old, new, pairs)
    picture = before_and_after(found) if pairs else None
    # A camera that shows its trained view needs no repair, whatever is in doubt about it.
    doubts = {pairs[name]: why for name, why in found.doubts.items() if pairs[name] in astray}
    fit = fit_to_policy(found.located, rig, trained, chosen=True)
    unmoved = {pairs[name] for name, at in found.locations.items() if at.method is None}
    for name in set(astray) - doubts.keys() - (fit.views.keys() if fit else set()):
        doubts[name] = (
            "it seems to be in its place, so something else has changed"
            if name in unmoved
            else f"{source} does not hold the view that the policy was trained on"
        )
    refusal = replace(found, doubts=doubts).in_doubt
    return Attempt(None if refusal else fit, refusal, picture, old.tool_pose)
