"""What the restoration flow needs of the graph."""

from collections.abc import Callable, Collection
from concurrent.futures import Future
from typing import Protocol

import numpy as np

from pes_calibration.restore.snapshot import Snapshot
from pes_ros.sessions.restoring.attempt import Attempt


class FlowIO(Protocol):
    """`trial_running` and `replay_under_way` tell who else listens to accept and reject."""

    trial_running: bool
    replay_under_way: bool

    def depths_mm(self, cameras: Collection[str], stamp_s: float) -> dict[str, np.ndarray]:
        """Of those cameras that have a frame near that stamp. Asked at every look."""

    def snapshot(self) -> Snapshot | None:
        """Asked until it comes. Raises InputError if a slot's camera gives nothing usable."""

    def abandon_snapshot(self) -> None: ...

    def in_background(self, work: Callable[[], Attempt]) -> Future[Attempt]: ...

    def show(self, picture: np.ndarray) -> None: ...


def is_busy(io: FlowIO) -> bool:
    return io.trial_running or io.replay_under_way
