"""A restoration: for each camera that has moved, how to redraw its old view from its new one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from pes_calibration.restore.location import Location, ViewLost
from pes_calibration.restore.redraw.optics import Size, resized
from pes_calibration.restore.redraw.redrawer import DepthRedrawer
from pes_calibration.restore.snapshot import Snapshot
from pes_calibration.restore.warp.redrawer import Warp
from pes_models.errors import InputError, require_choice
from pes_models.robot.frame import Frame


@dataclass(frozen=True, eq=False)
class Restorer:
    """Turns live frames, by the cameras' present names, into one old camera's uint8 RGB frame.

    It keeps nothing from one call to the next. It raises `ViewLost` if `camera` has no frame, or
    one that cannot be redrawn. The frames of the other cameras are optional.

    Attributes:
        camera: The present name of the camera whose view it restores.
        working_sizes: Each camera that it reads, with the size to which it reduces its frames. A
            frame may come at that size, or at the size of the snapshot.
    """

    camera: str
    working_sizes: Mapping[str, Size]
    _new: Snapshot
    _redraw: Callable[[Mapping[str, Frame]], np.ndarray]

    def __call__(self, frames: Mapping[str, Frame]) -> np.ndarray:
        if self.camera not in frames:
            raise ViewLost(f"Camera '{self.camera}' has no frame. Check that it is running.")
        for name in self.working_sizes.keys() & frames.keys():
            self._require_size(name, frames[name])
        return self._redraw(frames)

    def _require_size(self, name: str, frame: Frame) -> None:
        lens, size = self._new.cameras[name].lens, frame.color.shape[:2]
        if size not in ((lens.height, lens.width), self.working_sizes[name]):
            raise InputError(
                f"Camera '{name}' gives {size[1]}x{size[0]} frames, but was located at "
                f"{lens.width}x{lens.height}. Set it to that, or run `pes relocate` again."
            )
        if frame.depth_mm is not None and frame.depth_mm.shape != size:
            raise InputError(
                f"The depth of camera '{name}' is not the size of its colour. "
                "Use depth that is aligned to colour."
            )


@dataclass(frozen=True, eq=False)
class Restoration:
    """`pairs` gives each old camera's present name, and `locations` where it went, by old name."""

    old: Snapshot
    new: Snapshot
    pairs: dict[str, str]
    locations: dict[str, Location]

    def __post_init__(self) -> None:
        if self.pairs.keys() != self.locations.keys():
            raise InputError("A restoration needs one location for each pair of cameras.")
        for name, present in self.pairs.items():
            old = self.old.cameras[require_choice("old camera", name, self.old.cameras)]
            location = self.locations[name]
            names = (present, *location.old_from_others)
            new = [
                self.new.cameras[require_choice("camera", one, self.new.cameras)] for one in names
            ]
            if location.method == "warp" and location.homography is None:
                raise InputError(f"The warp of camera '{name}' has no homography.")
            if location.method == "depth" and (
                location.old_from_new is None or any(one.depth_mm is None for one in (old, *new))
            ):
                raise InputError(f"Redrawing camera '{name}' needs a pose, and old and new depth.")

    @property
    def moved(self) -> list[str]:
        """The old names of the cameras whose views have to be redrawn."""
        return [name for name in self.pairs if self.locations[name].method]

    def restorer(self, name: str, size: Size | None = None) -> Restorer:
        """For the old camera `name`: at its old size, or a smaller one of that shape."""
        present = self.pairs[require_choice("camera", name, self.pairs)]
        old, new, location = self.old.cameras[name], self.new.cameras[present], self.locations[name]
        height, width = old.lens.height, old.lens.width
        wanted = (size[0], size[1]) if size else (height, width)
        out_of_shape = abs(wanted[0] * width - wanted[1] * height) > max(height, width)
        if out_of_shape or not 0 < wanted[0] <= height or wanted[1] < 1:
            raise InputError(
                f"Camera '{name}' had {width}x{height} frames, so it cannot be restored at "
                f"{wanted[1]}x{wanted[0]}. Ask for the same shape, and no more pixels."
            )
        if location.method == "depth":
            assert location.old_from_new is not None
            poses = {present: location.old_from_new} | location.old_from_others
            cameras = {one: (self.new.cameras[one], pose) for one, pose in poses.items()}
            redrawer = DepthRedrawer(old, cameras, wanted)
            return Restorer(present, redrawer.working_sizes, self.new, redrawer)
        if location.method == "warp":
            warp = Warp(old, new, location, wanted)
            sizes = {present: warp.working_size}
            return Restorer(present, sizes, self.new, lambda frames: warp(frames[present]))
        return Restorer(
            present, {present: wanted}, self.new, lambda live: resized(live[present].color, wanted)
        )
