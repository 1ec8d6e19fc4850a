"""A session's node that has fallen behind with its messages, on a clock that the test sets."""

import pytest
import rclpy
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from pes_models.errors import InputError
from pes_ros.control.commands import PRESS_LASTS_S, Instant
from pes_ros.nodes.base.qos import EVENTS
from pes_ros.nodes.base.running import make_executor
from pes_ros.nodes.base.session_node import SessionNode
from pes_ros.sessions.session import Session
from pes_ros.topics import BUTTONS
from tests.support.graph.rigs import write_rig


class Waiting(Session):
    def run(self):
        while True:
            self.say("waiting", "Press start")
            yield


class ClockedNode(SessionNode):
    time_s = 0.0

    def now(self, stamp_s=0.0):
        return Instant(self.time_s, self.time_s)


@pytest.fixture
def node(lab, tmp_path):
    arguments = ["--ros-args", "-p", f"rig:={write_rig(tmp_path)}"]
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    lab.callback(rclpy.shutdown)
    node, executor = ClockedNode("policy", source="policy"), make_executor()
    lab.callback(node.destroy_node)
    lab.callback(executor.shutdown)
    executor.add_node(node)
    node.begin(Waiting(node))
    node.poll()
    return node


def test_a_start_or_accept_that_waited_too_long_is_ignored_but_a_reject_is_not(lab, node):
    publisher = lab.remote.node.create_publisher(String, BUTTONS, EVENTS)
    lab.until(lambda: publisher.get_subscription_count() and node.count_publishers(BUTTONS))

    def presses_taken():
        taken = []

        def hears_the_last():
            node.executor.spin_once(timeout_sec=0.01)
            taken.extend(iter(node.take_button, None))
            return "reject" in taken

        for button in ("start", "accept", "reject"):
            publisher.publish(String(data=button))
        lab.until(hears_the_last)
        return taken

    assert presses_taken() == ["start", "accept", "reject"]
    node.time_s += PRESS_LASTS_S + 1
    assert presses_taken() == ["reject"]
    with pytest.raises(InputError, match="Ignored start: this node is 3 s behind"):
        node.press("start", "waiting")

    node.poll()
    caught_up = node.executor.create_task(lambda: None)
    lab.until(lambda: node.executor.spin_once(timeout_sec=0.01) or caught_up.done())
    assert presses_taken() == ["start", "accept", "reject"]
