"""A client of a running graph, for commands that call its services or watch its topics."""

import os
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from std_srvs.srv import Trigger
from typing_extensions import Self

from pes_models.errors import InputError
from pes_models.system import variables_set
from pes_ros.nodes.base.messages import json_of
from pes_ros.nodes.base.qos import LATCHED
from pes_ros.nodes.base.running import make_executor

Value = TypeVar("Value")


class Remote:
    """A client node in the graph that `environment` describes.

    Callbacks run only while it waits.
    """

    def __init__(self, environment: Mapping[str, str], namespace: str = "") -> None:
        # Fast DDS reads its profile from the environment, and only once per process.
        with variables_set(environment):
            self._context = context = rclpy.Context()
            rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
            self.node = rclpy.create_node(
                f"pes_client_{os.getpid()}", context=context, namespace=namespace or None
            )
        self._executor = make_executor(self._context)
        self._executor.add_node(self.node)
        self._clients: dict[str, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    def wait(self, condition: Callable[[], object], timeout_s: float) -> bool:
        """Whether the condition came true in time."""
        deadline_s = time.monotonic() + timeout_s
        while not condition():
            if (left_s := deadline_s - time.monotonic()) <= 0:
                return False
            self._executor.spin_once(timeout_sec=min(left_s, 0.02))
        return True

    def history(self, topic: str, kind: type[Value]) -> list[Value]:
        """A list that grows by each value on a latched JSON topic."""
        values: list[Value] = []
        self.node.create_subscription(
            String, topic, lambda message: values.append(json_of(message, kind)), LATCHED
        )
        return values

    def request(self, kind: Any, service: str, request: Any, timeout_s: float = 30.0) -> Any:
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        client = self._clients[service]
        if not self.wait(client.service_is_ready, min(timeout_s, 30.0)):
            raise InputError(f"No node offers {service}. Start its scenario first.")
        answer = client.call_async(request)
        if not self.wait(answer.done, timeout_s):
            raise InputError(f"{service} did not answer within {timeout_s:g} s. See its log.")
        return answer.result()

    def call(self, service: str, timeout_s: float = 30.0) -> str:
        """Call a Trigger service. A refusal raises InputError."""
        response = self.request(Trigger, service, Trigger.Request(), timeout_s)
        if not response.success:
            raise InputError(f"{service}: {response.message}")
        return response.message

    def set_parameters(self, node: str, /, **values: Any) -> None:
        """Set all of the values or none. A refusal raises InputError."""
        parameters = [Parameter(name, value=one).to_parameter_msg() for name, one in values.items()]
        request = SetParametersAtomically.Request(parameters=parameters)
        service = f"{node}/set_parameters_atomically"
        if not (
            result := self.request(SetParametersAtomically, service, request).result
        ).successful:
            raise InputError(f"{node}: {result.reason}")
