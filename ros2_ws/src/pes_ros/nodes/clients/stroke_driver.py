"""Proposes `pes jog`'s strokes to the gate, and keeps what was commanded and measured."""

from typing import Final

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState

from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_ros import topics
from pes_ros.control.commands import Command
from pes_ros.control.speed_check import Response, Stroke, response
from pes_ros.nodes.base.messages import command_message, pose_of, stamp_of
from pes_ros.nodes.base.qos import EVENTS
from pes_ros.nodes.clients.arm_watch import ArmWatch
from pes_ros.rig.schema import Rig

_SOURCE: Final = "jog"
_ANSWER_S = 3.0


class StrokeDriver:
    """The source `jog`, which drives the speed check."""

    def __init__(self, arm: ArmWatch, rig: Rig) -> None:
        self._arm, self._rig = arm, rig
        self._commanded: list[tuple[float, Pose]] = []
        node = arm.remote.node
        self._proposals = node.create_publisher(JointState, topics.proposal_topic(_SOURCE), EVENTS)
        node.create_subscription(PoseStamped, topics.GATE_PREVIEW, self._on_command, EVENTS)
        arm.remote.wait(self._proposals.get_subscription_count, _ANSWER_S)

    def release(self) -> None:
        self._proposals.publish(JointState())

    def drive(self, start: Pose, end: Pose) -> Response:
        """Move at the speed limits, and return once the arm has come to rest."""
        arm, rig = self._arm, self._rig
        stroke, period_s = Stroke(start, end, rig.limits), rig.actions.spec.period_s
        first, due_s = len(arm.poses) - 1, arm.stamps_s[-1]
        self._commanded = [(due_s, start)]
        while not stroke.done:
            if arm.gate.mode not in ("holding", "driving") or arm.gate.source not in (
                None,
                _SOURCE,
            ):
                raise InputError(f"The speed check did not finish: {arm.gate.reason}.")
            target, stamp_s = stroke.advance(arm.poses[-1], period_s), arm.stamps_s[-1]
            command = Command(target, None, stamp_s, rig.arm.base_frame)
            self._proposals.publish(command_message(command))
            # The arm's own stamps set the pace, since a simulator's time may run slow.
            due_s = max(due_s, stamp_s - period_s) + period_s
            self._wait_for_stamp(due_s - period_s / 10)
        if not stroke.followed:
            raise InputError(
                "The arm did not follow the speed check. Hold the dead-man throughout, keep the "
                "way clear, and check that dry_run is off."
            )
        stamps_s = [stamp_s - rig.arm.latency_s for stamp_s in arm.stamps_s[first:]]
        return response(stroke, self._commanded, [*zip(stamps_s, arm.poses[first:], strict=True)])

    def _wait_for_stamp(self, stamp_s: float) -> None:
        if not self._arm.remote.wait(lambda: self._arm.stamps_s[-1] >= stamp_s, _ANSWER_S):
            raise InputError(f"The speed check lost the arm's pose: {self._arm.gate.reason}.")

    def _on_command(self, message: PoseStamped) -> None:
        self._commanded.append((stamp_of(message), pose_of(message)))
