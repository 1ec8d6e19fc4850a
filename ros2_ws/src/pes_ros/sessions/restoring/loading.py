"""Makes a stored restoration ready to feed a policy."""

from dataclasses import replace
from pathlib import Path

from pes_calibration.drift.reference import Reference
from pes_calibration.restore.restoration_file import read_restoration
from pes_models.config.manifest import read_views
from pes_ros.observation.restored import RestoredCameras, on_rig
from pes_ros.rig.schema import Rig
from pes_ros.sessions.loading import LoadedPolicy
from pes_ros.sessions.restoring.fit import fit_file
from pes_ros.topics import RestorationInUse


def with_restoration(policy: LoadedPolicy, file: Path, rig: Rig) -> LoadedPolicy:
    """Its `restoration` stays None unless the file restores a view that it was trained on."""
    mounts = {camera.name: camera.mount for camera in rig.cameras}
    views = zip(policy.cameras, read_views(Path(policy.path)), strict=True)
    trained = {name: Reference(view, mounts[name]) for name, view in views}
    fit = fit_file(file, rig, trained, chosen=True)
    return replace(policy, restoration=fit.in_use(file) if fit else None)


def load_restoration(use: RestorationInUse, policy: LoadedPolicy, rig: Rig) -> RestoredCameras:
    """A slot that is blinded as a control must not show through another."""
    blind = policy.cameras[policy.blind_slot - 1] if policy.blind_slot else None
    helpers = [name for name in use.helpers if name != blind]
    return RestoredCameras(on_rig(read_restoration(use.file), rig), rig, use.cameras, helpers)
