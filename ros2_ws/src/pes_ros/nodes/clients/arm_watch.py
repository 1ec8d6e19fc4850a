"""Follows the arm and the gate from outside the graph, while a person answers questions."""

import math
import threading
from collections.abc import Callable

from std_msgs.msg import String

from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_ros.control.commands import GateStatus
from pes_ros.nodes.base.messages import json_of
from pes_ros.nodes.base.pose_source import PoseSource
from pes_ros.nodes.base.qos import EVENTS, sensor_qos
from pes_ros.nodes.clients.remote import Remote
from pes_ros.observation.poses import PoseReport
from pes_ros.rig.arm import Arm
from pes_ros.topics import GATE_STATUS

_DISCOVERY_S = 10.0


class ArmWatch:
    """A command's view of the arm and the gate.

    `poses` grows by each tool pose, in the base frame, and `stamps_s` by its stamp.
    """

    def __init__(self, remote: Remote, arm: Arm) -> None:
        self.poses: list[Pose] = []
        self.stamps_s: list[float] = []
        self.remote = remote
        self._arm = arm
        self._problem: str | None = None
        self._gate: GateStatus | None = None
        # Not latched, which would first replay statuses that no longer hold.
        remote.node.create_subscription(String, GATE_STATUS, self._on_status, EVENTS)
        self._source = PoseSource(remote.node, arm, self._on_pose, sensor_qos(lockstep=False))

    @property
    def gate(self) -> GateStatus:
        return self._gate or GateStatus()

    def finds_gate(self) -> bool:
        return self.remote.wait(lambda: self._gate, _DISCOVERY_S)

    def next_pose(self) -> Pose:
        """A pose that arrives from now on, so that a driver that has died is noticed."""
        count = len(self.poses)
        heard = self.remote.wait(lambda: self._problem or len(self.poses) > count, _DISCOVERY_S)
        if problem := self._problem if heard else self._source.problem:
            raise InputError(f"{problem[0].upper()}{problem[1:]}.")
        if not heard:
            raise InputError(
                f"No pose arrives on {self._arm.pose_topic}. Start the arm's driver, or check "
                "the rig with `pes doctor`."
            )
        return self.poses[-1]

    def ask(self, ask: Callable[[str], str], question: str) -> str:
        """Go on listening until the answer comes."""
        answered = threading.Event()
        listener = threading.Thread(target=self.remote.wait, args=(answered.is_set, math.inf))
        listener.start()
        try:
            return ask(question)
        except EOFError:
            raise InputError("A question got no answer. Run this in a terminal.") from None
        finally:
            answered.set()
            listener.join()

    def _on_status(self, message: String) -> None:
        self._gate = json_of(message, GateStatus)

    def _on_pose(self, report: PoseReport) -> None:
        frames = self._arm.frames
        self._problem = self._problem or frames.problem(report.pose, report.frame)
        if self._problem is None:
            self.poses.append(frames.tool_from_report(report.pose))
            self.stamps_s.append(report.stamp_s)
