"""Makes a stored restoration ready to feed a policy."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pes_calibration.drift.relocated import snapshot_view
from pes_calibration.restore.foreign_snapshot import foreign_snapshot
from pes_calibration.restore.restoration_file import read_restoration
from pes_models.config.manifest import read_manifest, read_views
from pes_models.dataset.views import ViewSummary
from pes_models.files.foreign_folders import is_foreign
from pes_ros.observation.preprocessor import ImagePreprocessor
from pes_ros.observation.restored import RestoredCameras, on_rig
from pes_ros.rig.schema import Rig
from pes_ros.sessions.loading import LoadedPolicy
from pes_ros.sessions.restoring.fit import fit_file
from pes_ros.sessions.restoring.watch import RestoredWatch
from pes_ros.topics import RestorationInUse


def policy_watch(policy: Path, cameras: Sequence[str], rig: Rig) -> RestoredWatch:
    """A watch of the rig's `cameras`, one for each slot, which holds each to its own encoder."""
    mounts = {camera.name: camera.mount for camera in rig.cameras}
    encoders = () if is_foreign(policy) else read_manifest(policy).encoders
    any_look = [spec.survives_any_look for spec in encoders]
    return RestoredWatch(cameras, _trained_views(policy, cameras, rig), mounts, any_look)


def _trained_views(policy: Path, cameras: Sequence[str], rig: Rig) -> list[ViewSummary]:
    """What each slot saw in training. For a foreign policy, its snapshot as the rig frames it."""
    if not is_foreign(policy):
        return read_views(policy)
    snapshot, known, views = foreign_snapshot(policy), {one.name: one for one in rig.cameras}, []
    reach_m = np.array(
        [rig.workspace.min_m, rig.workspace.max_m] if rig.workspace else [[0.0] * 3] * 2
    )
    for (name, seen), camera in zip(snapshot.cameras.items(), cameras, strict=True):
        # A camera that is given shifts is to differ from what the policy knows.
        plain = known[camera].changed(shifts=())
        _, image = ImagePreprocessor(plain).of_restored(seen.color, seen.lens)
        views.append(snapshot_view(snapshot, name, plain.input, image, reach_m))
    return views


def with_restoration(policy: LoadedPolicy, file: Path, rig: Rig) -> LoadedPolicy:
    """Its `restoration` stays None unless the file restores a view that it was trained on."""
    trained = policy_watch(Path(policy.path), policy.cameras, rig).trained
    fit = fit_file(file, rig, trained, chosen=True)
    return replace(policy, restoration=fit.in_use(file) if fit else None)


def load_restoration(use: RestorationInUse, policy: LoadedPolicy, rig: Rig) -> RestoredCameras:
    """A slot that is blinded as a control must not show through another."""
    blind = policy.cameras[policy.blind_slot - 1] if policy.blind_slot else None
    helpers = [name for name in use.helpers if name != blind]
    return RestoredCameras(
        on_rig(read_restoration(use.file), rig), rig, use.cameras, helpers, framings=policy.framings
    )
