"""What all our nodes share: parameters, the rig, time, services and diagnostics."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from pydantic import ValidationError
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from pes_models.errors import InputError
from pes_ros import topics
from pes_ros.control.commands import Instant
from pes_ros.control.gate import Refusal
from pes_ros.nodes.base.messages import json_of, stamped
from pes_ros.nodes.base.qos import LATCHED
from pes_ros.rig.loading import load_rig
from pes_ros.timer import PeriodicTimer

Value = TypeVar("Value")
OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_DIAGNOSTICS_PERIOD_S = 1.0


class StackNode(Node):
    """A node whose `poll` runs after each message, and at the latest after the wait it returns.

    Setting `exit_status` ends the process, and with it the scenario.
    """

    def __init__(self, name: str) -> None:
        Node.__init__(self, name)
        self.exit_status: int | None = None
        self._health = (OK, "started")
        self._diagnostics = self.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, 10)
        self._diagnostics_timer = PeriodicTimer(_DIAGNOSTICS_PERIOD_S)

    def after_waiting_messages(self, call: Callable[[], None]) -> None:
        """Have it called once the messages that now wait have been handled."""
        assert self.executor, "only a node that is being spun has messages waiting"
        self.executor.create_task(call)

    def poll(self) -> float:
        return _DIAGNOSTICS_PERIOD_S

    def close(self) -> None:
        """Called before exit, whatever its cause, while publishing still works."""

    def measurements(self) -> dict[str, Any]:
        """Values to go with the diagnostics."""
        return {}

    def setting(self, name: str, default: Value, description: str, live: bool = False) -> Value:
        """Declare a parameter and read it. Only a `live` one can be set while the node runs."""
        descriptor = ParameterDescriptor(description=description, read_only=not live)
        try:
            return self.declare_parameter(name, default, descriptor).value
        except InvalidParameterTypeException:
            kind = type(default).__name__
            raise InputError(f"The parameter '{name}' takes a {kind}. {description}") from None

    def create_trigger(self, name: str, action: Callable[[], str]) -> None:
        """A Trigger service under the node's name. A refusal becomes the answer's message."""

        def answer(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                response.message, response.success = action(), True
            except (InputError, Refusal, OSError) as error:
                response.message = str(error)
                self.get_logger().warning(f"{name} refused: {error}")
            return response

        self.create_service(Trigger, f"~/{name}", answer)

    def subscribe_json(
        self, topic: str, kind: type[Value], receive: Callable[[Value], None]
    ) -> None:
        """Subscribe to a latched JSON topic."""

        def parse(message: String) -> None:
            try:
                value = json_of(message, kind)
            except ValidationError as error:
                self.get_logger().warning(f"Ignored a message on {topic}: {error}")
            else:
                receive(value)

        self.create_subscription(String, topic, parse, LATCHED)

    def report(self, level: bytes, message: str, log: bool = True) -> None:
        """Set the node's health. A change is logged and published at once."""
        if (level, message) == self._health:
            return
        self._health = (level, message)
        # rclpy ties a severity to each line that logs, so these cannot be one call.
        if log and level == OK:
            self.get_logger().info(message)
        elif log and level == WARN:
            self.get_logger().warning(message)
        elif log:
            self.get_logger().error(message)
        self._publish_diagnostics()

    def keep_reporting(self) -> None:
        if self._diagnostics_timer.due():
            self._publish_diagnostics()

    def _publish_diagnostics(self) -> None:
        level, message = self._health
        values = [KeyValue(key=key, value=str(value)) for key, value in self.measurements().items()]
        name = self.get_fully_qualified_name()
        status = DiagnosticStatus(level=level, name=name, message=message, values=values)
        self._diagnostics.publish(stamped(DiagnosticArray(status=[status]), time.time()))


class RigNode(StackNode):
    """A node that is configured by the rig file."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        views = self.setting("cameras", "", "Simulated views, in place of the rig's cameras.")
        self.lockstep = self.setting("lockstep", False, "Time passes only when the arm is driven.")
        self.auto_arm = self.setting("arm", False, "The simulator arms the gate for each scene.")
        self.rig = load_rig(
            self.setting("rig", "", "The rig file, or the name of a shipped rig."),
            sim=self.setting("sim", False, "Rehearse a hardware rig against the simulator."),
            views=views.split(",") if views else (),
            task=self.setting("task", "", "The simulated task, in place of the rig's."),
            robot=self.setting("robot", "", "The simulated robot, in place of the rig's."),
            unattended=self.lockstep or self.auto_arm,
        )
        if self.lockstep and not self.rig.simulated:
            raise InputError("lockstep stops the watchdogs' clock, so it needs a simulated rig.")
        self._sim_time_s = 0.0

    def now(self, stamp_s: float = 0.0) -> Instant:
        """The time. In lockstep a sensor's `stamp_s` tells it, as /clock might arrive later."""
        if not self.lockstep:
            return Instant(time.monotonic(), self.get_clock().now().nanoseconds / 1e9)
        self._sim_time_s = max(self._sim_time_s, stamp_s)
        return Instant(self._sim_time_s, self._sim_time_s)
