"""The camera monitor's watch, for cameras of which some are restored."""

from collections.abc import Mapping, Sequence

import numpy as np

from pes_calibration.drift.reference import Reference
from pes_calibration.drift.watch import CameraWatch, SlotWatch
from pes_models.dataset.mount import Mount
from pes_models.dataset.views import ViewSummary
from pes_models.robot.geometry import Pose


class RestoredWatch(CameraWatch):
    """A restored camera's real image must stay as it was at relocation.

    Attributes:
        trained: Each camera's views in training.
        plain: Each camera's watch against those, which goes on while it is restored.
    """

    def __init__(
        self,
        cameras: Sequence[str],
        views: Sequence[ViewSummary],
        mounts: Mapping[str, Mount | None] | None = None,
        any_look: Sequence[bool] | None = None,
    ) -> None:
        super().__init__(cameras, views, mounts, any_look)
        self.plain = {slot.camera: slot for slot in self.slots}
        self.trained = {slot.camera: slot.reference for slot in self.slots}

    def expect(self, views: Mapping[str, Reference]) -> None:
        """Watch these cameras against their views at relocation, and the others as trained."""
        self.slots = [
            SlotWatch(slot.slot, name, views[name]) if name in views else slot
            for name, slot in self.plain.items()
        ]

    def look(
        self,
        images: Mapping[str, np.ndarray],
        pose: Pose,
        gripper_width_m: float,
        depths_mm: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """A camera that is back where it was in training is no longer `restored`."""
        for index, slot in enumerate(self.slots):
            slot.look(images, pose, gripper_width_m, (depths_mm or {}).get(slot.camera))
            if (plain := self.plain[slot.camera]) is not slot:
                plain.look(images, pose, gripper_width_m)
                # A watch without edges calls any view right, so that proves nothing.
                doubted = slot.fault or not slot.reference.has_edges
                is_back = plain.reference.has_edges and plain.finding == "right" and not plain.fault
                if doubted and is_back:
                    self.slots[index] = plain

    @property
    def restored(self) -> tuple[str, ...]:
        return tuple(slot.camera for slot in self.slots if slot is not self.plain[slot.camera])

    @property
    def by_depth(self) -> list[str]:
        """The cameras whose depth can show a move."""
        return [slot.camera for slot in self.slots if slot.reference.table]

    @property
    def moved(self) -> list[str]:
        """The fixed cameras that relocation might repair."""
        return [
            fault.camera
            for fault in self.faults
            if fault.cause in ("moved", "covered") and not self.trained[fault.camera].on_wrist
        ]
