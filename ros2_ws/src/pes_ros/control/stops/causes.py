"""The checks by which the gate stops, in the order in which their reasons are given.

To add a cause, write a method that gives a `Stop` or None, and call it from `on_tick` or
`on_proposal`. A cause that another node or a driver finds calls `Gate.stop`, or sends `gate/halt`.
Each has a row in docs/safety.md.
"""

from typing import NamedTuple

from pes_models.robot.geometry import Pose
from pes_ros.control.commands import PRESS_LASTS_S, Command, Instant, StallDetector
from pes_ros.control.drive import Drive
from pes_ros.control.stops.backlog import Backlog
from pes_ros.control.stops.contact import WrenchLimit, apart
from pes_ros.control.stops.watchdog import InputWatchdog
from pes_ros.observation.stamps import clock_fault
from pes_ros.rig.schema import Rig


class Stop(NamedTuple):
    """Why the gate must stop.

    Attributes:
        equipment_fault: The cause says nothing of whoever drove, so a trial does not count.
        gives_way: Even a target that stood still is put on the arm.
    """

    reason: str
    equipment_fault: bool = False
    gives_way: bool = False


class StopCauses:
    """Judges the gate's inputs, its output and its source. It never changes the gate itself."""

    def __init__(
        self, rig: Rig, inputs: InputWatchdog, dry_run: bool, backlog: Backlog | None
    ) -> None:
        self.wrench_limit = WrenchLimit(rig.limits)
        self._rig, self._inputs, self._dry_run, self._backlog = rig, inputs, dry_run, backlog
        self._stalls = StallDetector(rig.stands_in_for_operator)

    def on_tick(
        self, target: Pose, drive: Drive | None, last: Instant, now: Instant
    ) -> Stop | None:
        """The first cause that holds for an armed gate. `drive` is None while it holds a pose."""
        stop = self._bad_input(last, now) or self._too_much_force(target)
        if stop or drive is None:
            return stop
        return (
            self._too_much_lead(target, drive)
            or self._no_deadman(now)
            or self._route_behind(drive, now)
            or self._silent_source(drive, now)
        )

    def on_proposal(self, source: str, command: Command, now: Instant) -> Stop | None:
        """What is wrong with a proposal of the source that drives."""
        if not command.pose.is_valid():
            return Stop(f"{source} proposed a non-finite value or a non-unit quaternion")
        if command.frame != (frame := self._rig.arm.base_frame):
            return Stop(f"{source} proposed a pose in '{command.frame}', not '{frame}'")
        return _equipment(clock_fault(source, now.stamp_s - command.stamp_s, self._rig))

    def stalled(self, now: Instant) -> Stop | None:
        """Whether this process was held up. It must be asked at every tick, armed or not."""
        if not self._stalls.lately(now):
            return None
        return _equipment(
            "the gate's process was held up, so what it hears may be old. Arm it again"
        )

    def backlog_fault(self, now: Instant, allowed_s: float = PRESS_LASTS_S) -> str | None:
        """Why a message that is handled now may be too old."""
        if self._backlog is None or (wait_s := self._backlog.wait_s(now.steady_s)) <= allowed_s:
            return None
        return (
            f"the gate is {wait_s:.1f} s behind with its messages, so a stop would come late. "
            "Take load off its machine"
        )

    def arm_is_off(self, target: Pose, tolerance: tuple[float, float]) -> bool:
        """Whether the arm is further from `target` than that distance or angle."""
        if self._inputs.pose is None or self._dry_run:
            return False
        return bool((apart(target, self._inputs.pose) > tolerance).any())

    def _bad_input(self, last: Instant, now: Instant) -> Stop | None:
        inputs = self._inputs
        return _equipment(
            inputs.clock_step(last, now) or inputs.state_fault(now) or inputs.wrench_fault(now)
        )

    def _too_much_force(self, target: Pose) -> Stop | None:
        fault = self.wrench_limit.fault(self._inputs.wrench, target, self._inputs.pose or target)
        return Stop(fault, gives_way=True) if fault else None

    def _too_much_lead(self, target: Pose, drive: Drive) -> Stop | None:
        fault = not self._dry_run and drive.lead_limit.fault(target, self._inputs.pose or target)
        return Stop(fault) if fault else None

    def _no_deadman(self, now: Instant) -> Stop | None:
        return _equipment(self._inputs.deadman_fault(now))

    def _route_behind(self, drive: Drive, now: Instant) -> Stop | None:
        """A source's proposals wait too, and their age stops it. A route has none."""
        allowed_s = self._rig.timeouts.deadman_s
        return _equipment(self.backlog_fault(now, allowed_s)) if drive.route else None

    def _silent_source(self, drive: Drive, now: Instant) -> Stop | None:
        if drive.route or now.steady_s - drive.goal_at_s <= self._rig.timeouts.source_s:
            return None
        if drive.late_by_s is None:
            return Stop(f"{drive.source} went silent: its process, or the link to it, is down")
        return Stop(
            f"{drive.source}'s actions arrive {drive.late_by_s:.2f} s after their observation: "
            "it is too slow, or its clock is off"
        )


def _equipment(fault: str | None) -> Stop | None:
    return Stop(fault, equipment_fault=True) if fault else None
