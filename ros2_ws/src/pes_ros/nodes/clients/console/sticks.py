"""Publishes a viewer's steering as `Joy`, for as long as it is renewed."""

import time

from rclpy.node import Node
from sensor_msgs.msg import Joy

from pes_ros import topics
from pes_ros.console_pipe import Message
from pes_ros.nodes.base.messages import stamped
from pes_ros.nodes.base.qos import EVENTS
from pes_ros.rig.schema import Rig
from pes_ros.rig.teleop import Axes, Buttons
from pes_ros.timer import PeriodicTimer

_AT_REST = [0.0] * len(Axes.model_fields)


class Sticks:
    """An order has `axes`, the `buttons` that are held, and the time `until_s` that they last."""

    def __init__(self, node: Node, rig: Rig) -> None:
        self._joy = rig.simulated and node.create_publisher(Joy, topics.CONSOLE_JOY, EVENTS)
        self._timer = PeriodicTimer(rig.actions.spec.period_s)
        self._held: Message | None = None

    def take(self, order: Message) -> None:
        if time.monotonic() < order["until_s"]:
            before, self._held = self._held, order if order["buttons"] else None
            # In lockstep each message is a step, so only news goes out between two periods.
            if not before or any(before[key] != order[key] for key in ("axes", "buttons")):
                self._publish()

    def poll(self) -> None:
        if self._held and time.monotonic() > self._held["until_s"]:
            self.close()
        elif self._held and self._timer.due():
            self._publish()

    def close(self) -> None:
        if self._held:
            self._held = None
            self._publish()

    def _publish(self) -> None:
        axes, held = (self._held["axes"], self._held["buttons"]) if self._held else (_AT_REST, ())
        buttons = [int(name in held) for name in Buttons.model_fields]
        if self._joy:
            self._joy.publish(stamped(Joy(axes=[*map(float, axes)], buttons=buttons), time.time()))
