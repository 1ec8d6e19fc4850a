"""Puts a restoration between a simulated policy's slots and their cameras."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from pes_calibration.restore.location import ViewLost
from pes_calibration.restore.restoration import Restoration
from pes_models.errors import InputError
from pes_models.foreign.framing import Framing
from pes_models.robot.frame import Frame
from pes_models.robot.preprocess import Camera


class RestoredSlot:
    """One slot's image, redrawn at the least size that fills it."""

    def __init__(self, restoration: Restoration, camera: Camera | Framing) -> None:
        lens = restoration.old.cameras[camera.name].lens
        self._camera = Camera(camera.name, camera.size) if isinstance(camera, Camera) else camera
        # A crop is given in the camera's own pixels.
        size = None if self._camera.crop else self._camera.least_frame(lens.height, lens.width)
        self._restorer = restoration.restorer(camera.name, size)
        self.working_sizes = self._restorer.working_sizes

    def __call__(self, frames: Mapping[str, Frame]) -> np.ndarray | None:
        try:
            return self._camera.prepare(self._restorer(frames))
        except ViewLost:
            return None


def restored_slots(
    restoration: Restoration, cameras: Sequence[Camera | Framing]
) -> dict[int, RestoredSlot]:
    """For those of a policy's `cameras` that have moved, by index."""
    return {
        index: RestoredSlot(restoration, camera)
        for index, camera in enumerate(cameras)
        if camera.name in restoration.moved
    }


def present_cameras(
    restoration: Restoration, path: Path, trained: Sequence[str], named: Sequence[str] | None
) -> list[str]:
    """The cameras that now feed a policy which was `trained` on those. `named` must agree."""
    if not restoration.pairs.keys() & set(trained):
        raise InputError(
            f"{path} restores {','.join(restoration.pairs)}, but the policy was trained on "
            f"{','.join(trained)}. Run `pes relocate` from a snapshot of the policy's cameras."
        )
    present = [restoration.pairs.get(name, name) for name in trained]
    if named is not None and list(named) != present:
        raise InputError(
            f"{path} was made for the cameras {','.join(present)}, not {','.join(named)}. "
            "Name those, or run `pes relocate` with a snapshot of these."
        )
    return present
