"""When a gripper that takes action goals gets one, and what its answer means."""

from collections.abc import Callable

from pes_ros.rig.arm import Gripper

GOAL_TIMEOUT_S = 5.0
_MOVED_M = 0.002
_OPEN_SHARE = 0.9


class GripperGoals:
    """Turns the command that the gate repeats on every tick into one action goal for each change.

    `number` counts the goals, so that the answer to a replaced one can be told apart.
    """

    def __init__(self, gripper: Gripper, on_dropped: Callable[[], None] = lambda: None) -> None:
        """`on_dropped` is called when a change that had to wait is not sent after all."""
        self.number = 0
        self.width_m: float | None = None
        self._gripper, self._on_dropped = gripper, on_dropped
        # Franka's server runs each goal in a thread of its own, and never replaces one.
        self._one_at_a_time = gripper.interface == "gripper_command"
        self._asked: bool | None = None
        self._sent_at_s: float | None = None
        self._in_doubt = True
        self._failed = self._answered = self._waiting = False

    def wants(self, closed: bool | None, now_s: float) -> bool:
        """Whether to send this command as a new goal now. None drops a change that is waiting."""
        # While nobody drives, someone else may move the fingers.
        self._in_doubt |= closed is None
        if closed is None and self._waiting:
            self._on_dropped()
        # A failure stops the gate, so what comes until it is armed again is from before the stop.
        busy = self._failed or (self._one_at_a_time and self._sent_at_s is not None)
        self._waiting = busy and closed not in (None, self._asked)
        if closed is None or busy:
            return False
        needless = self._is_done(closed) if self._in_doubt else closed == self._asked
        self._asked, self._in_doubt = closed, False
        if needless:
            return False
        self.number += 1
        self._sent_at_s, self._answered = now_s, False
        return True

    def retry(self) -> None:
        """Let a goal that failed be sent again."""
        if self._failed:
            self._asked, self._in_doubt, self._failed = None, True, False

    def rejected(self, number: int) -> str | None:
        return self._fault("rejected the goal") if self._awaited(number) else None

    def finished(self, number: int, succeeded: bool, stalled: bool) -> str | None:
        """The fault, if it is one. Fingers that close and stop on an object have grasped it."""
        if not self._awaited(number):
            return None
        # Franka aborts such a goal without setting `stalled`, so the width has to tell.
        part_way = _MOVED_M < (self.width_m or 0.0) < self._gripper.max_width_m - _MOVED_M
        if not (succeeded or (self._asked and (stalled or (part_way and self._one_at_a_time)))):
            return self._failure()
        self._answered = True
        if self._one_at_a_time:
            self._sent_at_s = None
        return None

    def overdue(self, now_s: float) -> str | None:
        """The fault, if the last goal has taken too long.

        A Robotiq's goal succeeds as "stalled" whatever the fingers do, so they must follow.
        """
        if self._answered and self._fingers_followed():
            self._sent_at_s = None
        if self._sent_at_s is None or now_s - self._sent_at_s <= GOAL_TIMEOUT_S:
            return None
        if self._answered:
            return self._failure()
        return self._fault(f"did not finish its goal within {GOAL_TIMEOUT_S:g} s")

    def _fingers_followed(self) -> bool:
        if self.width_m is None:
            return True
        if self._asked:
            return self.width_m < self._gripper.max_width_m - _MOVED_M
        return self.width_m > _OPEN_SHARE * self._gripper.max_width_m

    def _failure(self) -> str:
        return self._fault("failed to close" if self._asked else "failed to open")

    def _is_done(self, closed: bool) -> bool:
        """Franka's server takes any goal below the present width for a new grasp."""
        if self.width_m is None:
            return False
        if closed:
            return self._asked is True and self.width_m < self._gripper.max_width_m - _MOVED_M
        return self.width_m >= self._gripper.max_width_m

    def _awaited(self, number: int) -> bool:
        return number == self.number and self._sent_at_s is not None

    def _fault(self, what: str) -> str:
        self._sent_at_s, self._failed = None, True
        return (
            f"the gripper on {self._gripper.command} {what}. See its driver's log, and check "
            "gripper.open_position and gripper.closed_position"
        )
