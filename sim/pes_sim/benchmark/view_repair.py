"""View restoration as the benchmark needs it. The caller supplies it, from another package."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from pes_models.robot.preprocess import Camera

if TYPE_CHECKING:
    from pes_sim.restored_views import RestoredView
    from pes_sim.world import World


class ViewRepair(Protocol):
    """It is sent to the workers, so it must be picklable."""

    def relocate(
        self, world: World, old: Sequence[str], new: Sequence[str], seed: int, out: Path
    ) -> str | None:
        """Write the restoration from snapshots of those cameras, or say why it is refused."""

    def open(self, path: Path, cameras: Sequence[Camera]) -> Mapping[int, RestoredView]:
        """The restored views of a policy with these cameras, by slot index."""
