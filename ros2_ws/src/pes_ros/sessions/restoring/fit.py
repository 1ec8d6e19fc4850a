"""Which of a restoration's cameras a policy needs restored. One repair may not suit them all."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pes_calibration.drift.reference import Reference
from pes_calibration.drift.relocated import relocated_reference
from pes_calibration.restore.restoration import Restoration
from pes_calibration.restore.restoration_file import read_restoration
from pes_calibration.restore.snapshot import CameraSnapshot
from pes_models.errors import InputError
from pes_ros.observation.preprocessor import ImagePreprocessor
from pes_ros.observation.restored import on_rig
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.schema import Rig
from pes_ros.topics import RestorationInUse

Trained = Mapping[str, Reference]
"""What the policy saw in training, by the rig's camera for each slot."""


@dataclass(frozen=True, eq=False)
class Fit:
    """`views` has what each camera that is restored saw at relocation.

    `helpers` are the slots' cameras that are still where the restoration has them.
    """

    restoration: Restoration
    views: dict[str, Reference]
    helpers: tuple[str, ...]

    def in_use(self, file: Path) -> RestorationInUse:
        return RestorationInUse(str(file.resolve()), tuple(self.views), self.helpers)


def fit_to_policy(restoration: Restoration, rig: Rig, trained: Trained, chosen: bool) -> Fit | None:
    """A camera is restored only if its old view is the one that the policy was trained on.

    Unless someone has just `chosen` the restoration, it is not if the policy knows the new one too.
    """
    restoration, views, helpers = on_rig(restoration, rig), {}, []
    for camera in rig.cameras:
        reference, new = trained.get(camera.name), restoration.new.cameras.get(camera.name)
        if reference is None or new is None or reference.on_wrist:
            continue
        knows_new = _finding(reference, camera, new) == "right"
        if camera.name in restoration.moved and (chosen or not knows_new):
            finding = _finding(reference, camera, restoration.old.cameras[camera.name])
            # Without edges, every other view counts as blocked.
            if finding == "right" or (finding == "blocked" and (chosen or reference.has_edges)):
                views[camera.name] = view_at_relocation(restoration, camera, reference)
        if knows_new or camera.name in views:
            helpers.append(camera.name)
    return Fit(restoration, views, tuple(helpers)) if views else None


def fit_file(file: Path, rig: Rig, trained: Trained, chosen: bool) -> Fit | None:
    return fit_to_policy(read_restoration(file), rig, trained, chosen)


def misfit(file: Path, policy: str) -> InputError:
    return InputError(
        f"{file} restores no view of this rig that {policy} was trained on. Leave it out, or run "
        "`pes relocate` from that policy."
    )


def view_at_relocation(
    restoration: Restoration, camera: RigCamera, trained: Reference | None = None
) -> Reference:
    preprocessor = ImagePreprocessor(camera)

    def prepare(frame: np.ndarray) -> np.ndarray:
        return preprocessor.of_frame(frame)[1]

    return relocated_reference(restoration, camera.name, camera.input, prepare, trained)


def _finding(reference: Reference, camera: RigCamera, seen: CameraSnapshot) -> str:
    try:
        image = ImagePreprocessor(camera).of_restored(seen.color, seen.lens)[1]
    except InputError:
        return "moved"  # The crop does not fit, so this is no view that the policy knows.
    return reference.judge(image, at_home=False).finding
