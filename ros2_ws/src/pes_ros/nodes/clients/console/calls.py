"""Calls services for the console, without waiting for any of them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rcl_interfaces.srv import SetParametersAtomically
from rclpy.client import Client
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger

from pes_ros import topics
from pes_ros.console_pipe import Message
from pes_ros.nodes.base.qos import EVENTS
from pes_ros.nodes.clients.console.watch import Watch


@dataclass
class _Call:
    order: Message
    client: Client
    request: Any
    answer: Future | None = None


class Calls:
    """An order is sent by its `send_by_s` or never, and only in the gate's `epoch`, if it has one.

    Each gets one answer with its `id`, unless the node has none by `answer_by_s`.
    """

    def __init__(self, node: Node, watch: Watch, tell: Callable[[Message], None]) -> None:
        self._node, self._watch, self._tell = node, watch, tell
        self._clients: dict[str, Client] = {}
        self._calls: list[_Call] = []
        self._halt = node.create_publisher(String, topics.GATE_HALT, EVENTS)
        # Made now, so that a stop does not wait for discovery.
        self._client(Trigger, "gate/stop")

    def stop(self, order: Message) -> None:
        """By topic and by service, since either may be the only one that DDS has matched."""
        self._halt.publish(String(data=topics.OPERATOR_STOP))
        for call in [one for one in self._calls if not one.answer and one.order.get("epoch")]:
            self._end(call, False, "Stop was pressed before that could be sent.")
        self.call(order | {"service": "gate/stop"})

    def call(self, order: Message) -> None:
        self._calls.append(_Call(order, self._client(Trigger, order["service"]), Trigger.Request()))

    def set_parameters(self, order: Message) -> None:
        values = [Parameter(name, value=one) for name, one in order["values"].items()]
        kind = SetParametersAtomically
        request = kind.Request(parameters=[one.to_parameter_msg() for one in values])
        client = self._client(kind, f"{order['node']}/set_parameters_atomically")
        self._calls.append(_Call(order, client, request))

    def poll(self) -> None:
        for call in list(self._calls):
            if call.answer is None:
                self._send(call)
            elif call.answer.done():
                answer: Any = call.answer.result()
                if isinstance(answer, Trigger.Response):
                    self._end(call, answer.success, answer.message)
                else:
                    self._end(call, answer.result.successful, answer.result.reason)
            elif time.monotonic() > call.order["answer_by_s"]:
                call.client.remove_pending_request(call.answer)
                self._calls.remove(call)

    def _send(self, call: _Call) -> None:
        ready, epoch = call.client.service_is_ready(), call.order.get("epoch")
        if time.monotonic() > call.order["send_by_s"]:
            absent = f"No node offers {call.client.srv_name}. Wait until it has started."
            self._end(call, False, "That press came too late. Press again." if ready else absent)
        elif epoch and epoch != self._watch.epoch:
            self._end(call, False, "The gate changed just as you pressed. Look, and press again.")
        elif ready:
            call.answer = call.client.call_async(call.request)

    def _end(self, call: _Call, success: bool, message: str) -> None:
        self._calls.remove(call)
        self._tell({"id": call.order["id"], "success": success, "message": message})

    def _client(self, kind: type, service: str) -> Client:
        if service not in self._clients:
            self._clients[service] = self._node.create_client(kind, service)
        return self._clients[service]
