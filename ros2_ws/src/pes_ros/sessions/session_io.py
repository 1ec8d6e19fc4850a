"""What a session can see and do. A node provides it."""

from collections.abc import Generator
from typing import Protocol, TypeVar

import numpy as np

from pes_calibration.restore.snapshot import Snapshot
from pes_models.robot.geometry import Pose
from pes_ros.control.commands import GateStatus, Instant
from pes_ros.observation.assembler import LookAhead, SyncedSample
from pes_ros.rig.schema import Rig
from pes_ros.topics import Button, GuideStatus, SceneRequest, SceneStatus, SessionStatus

Result = TypeVar("Result")
Steps = Generator[None, None, Result]


class Interrupted(Exception):
    """The present episode cannot go on. The message says why.

    An `equipment_fault` is one that says nothing of whoever drove, such as a camera's.
    """

    def __init__(self, reason: str, equipment_fault: bool = False) -> None:
        super().__init__(reason)
        self.equipment_fault = equipment_fault


class TakenOver(Interrupted):
    """Teleop has taken the arm, and the gate has not stopped."""


class SessionIO(Protocol):
    """A session's inputs and outputs: the sensors, the buttons and the gate."""

    rig: Rig
    gate: GateStatus
    scene: SceneStatus | None

    def now(self) -> Instant: ...

    def sample(
        self, not_before_s: float = 0.0, ahead: LookAhead | None = None
    ) -> SyncedSample | None:
        """The next control tick's sample, if it is time for one. `ahead` may get its images."""

    def camera_snapshot(self) -> Snapshot | None:
        """The live frames with depth and lenses. Ask at each step; it may never come."""

    def catch_up(self) -> None:
        """Make the next sample that of the present, whatever was taken or left before."""

    def fault(self) -> str | None:
        """Why the sensors cannot be trusted now."""

    def take_button(self) -> Button | None:
        """The oldest press that has not been taken yet."""

    def propose(self, pose: Pose, closed: bool | None, stamp_s: float) -> None: ...

    def release(self) -> None: ...

    def halt(self, reason: str) -> None:
        """Make the gate stop."""

    def request_home(self) -> None:
        """Make the gate open the gripper and go home."""

    def request_return(self) -> None:
        """Make the gate go home with the gripper as it is."""

    def request_scene(self, request: SceneRequest) -> None: ...

    def show_guide(self, status: GuideStatus, image: np.ndarray | None, stamp_s: float) -> None: ...

    def say(self, status: SessionStatus, warning: bool = False) -> None: ...
