"""What each sample of two scans says of a pose: for it, against it, or nothing."""

from dataclasses import dataclass, replace

import numpy as np

from pes_calibration.restore.registration.matches import Matches, match
from pes_calibration.restore.registration.scan import Samples, Scan

_FIT_SIGMAS = {"patches": 2.5, "edges": 2.0}
_MAX_SHADE_CHANGE = 0.9
"""The log of a ratio. It is wide, since exposure and gloss change with the viewpoint."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """For H poses and the N samples of both scans.

    Attributes:
        agrees: (H, N). The other view shows the same thing there.
        conflicts: (H, N). The other view sees through that place, or sees another colour there.
        missed: (H, N). It is an edge that the other view should show, and does not.
        is_edge: (N,)
        on_plane: (N,). It lies on one of its view's large planes.
        sizes: (N,). What is near fills the picture, and is what moves, so it counts for less.
    """

    agrees: np.ndarray
    conflicts: np.ndarray
    missed: np.ndarray
    is_edge: np.ndarray
    on_plane: np.ndarray
    sizes: np.ndarray

    @property
    def is_shape(self) -> np.ndarray:
        return ~self.is_edge & ~self.on_plane

    def share(self, among: np.ndarray) -> np.ndarray:
        """(H,). Of those samples (N,) that say something, the share that agrees."""
        sizes = self.sizes * among
        return self.agrees @ sizes / ((self.agrees | self.conflicts | self.missed) @ sizes + 1)

    def favouring(self, pose: int, rival: int) -> float:
        """How much agrees with one pose and speaks against the other."""
        return (self.agrees[pose] & (self.conflicts[rival] | self.missed[rival])) @ self.sizes

    def scores(self) -> np.ndarray:
        """(H,), to rank the poses by. A large plane fits many poses, so it earns little."""
        return self.support() - (self.conflicts + 0.3 * self.missed) @ self.sizes

    def support(self) -> np.ndarray:
        return self.agrees @ (self.sizes * np.where(self.on_plane & ~self.is_edge, 0.2, 1))


def weigh(old: Scan, new: Scan, poses: np.ndarray, count: int, slack_m: float = 0) -> Evidence:
    """From `count` samples of each kind, for `old_from_new` (H, 4, 4) that may be `slack_m` off."""
    parts = []
    for kind in ("patches", "edges"):
        for source, target, there in ((new, old, poses), (old, new, np.linalg.inv(poses))):
            found = match(source, target, kind, count, there, slack_m)
            samples = getattr(source, kind)[:count]
            limit = _FIT_SIGMAS[kind] ** 2 * (found.variances + slack_m**2)
            agrees = found.paired & (found.residuals_m**2 < limit)
            lead = _lead(found, source.surface.depth_error_m(samples.points[:, 2]), target, slack_m)
            conflicts, missed = (lead > 1) & ~agrees, np.zeros_like(agrees)
            if kind == "patches":
                ratio = (target.colors.take(found.cells, 0) + 30) / (
                    source.colors[samples.cells] + 30
                )
                clash = agrees & (np.abs(np.log(ratio)).max(-1) > _MAX_SHADE_CHANGE)
                agrees, conflicts = agrees & ~clash, conflicts | clash
            else:
                missed, conflicts = (lead > -1) & ~agrees, missed
            is_edge = np.full(len(samples.cells), kind == "edges")
            on_plane = source.plane_of[samples.cells] >= 0
            sizes = np.minimum(samples.points[:, 2] / source.depth_m, 1.3) ** 2
            parts.append((agrees, conflicts, missed, is_edge, on_plane, sizes))
    return Evidence(*(np.concatenate(part, -1) for part in zip(*parts, strict=True)))


def unexplained(old: Scan, new: Scan, pose: np.ndarray, count: int) -> tuple[Scan, Scan]:
    """The two scans with only those samples that do not agree with the pose."""
    left = ~weigh(old, new, pose[None], count).agrees[0]
    groups = [new.patches[:count], old.patches[:count], new.edges[:count], old.edges[:count]]
    masks = np.split(left, np.cumsum([len(group.cells) for group in groups[:-1]]))
    new_patches, old_patches, new_edges, old_edges = map(Samples.__getitem__, groups, masks)
    return (
        replace(old, patches=old_patches, edges=old_edges),
        replace(new, patches=new_patches, edges=new_edges),
    )


def _lead(found: Matches, own_error_m: np.ndarray, target: Scan, slack_m: float) -> np.ndarray:
    """How far each point is before all that the target sees there, over what noise allows."""
    nearest = target.surface.nearest.take(found.cells)
    seen_m = 1 / np.maximum(nearest, 1e-3)
    allowed_m = (
        0.006 + 2 * slack_m + 3 * (own_error_m + target.surface.depth_error_m(found.points[..., 2]))
    )
    known = found.in_view & (target.surface.points[..., 2].take(found.cells) > 0)
    return np.where(known, (seen_m - found.points[..., 2]) / allowed_m, -np.inf)
