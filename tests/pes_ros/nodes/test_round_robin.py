"""The executor that Humble gets keeps the order that the gate's backlog check relies on."""

from itertools import count

import pytest
import rclpy
from rclpy.duration import Duration
from std_msgs.msg import String

from pes_ros.nodes.base.round_robin import RoundRobinExecutor


class Listener:
    """`heard` has the topic of each message, in the order of handling."""

    def __init__(self, lab, **depths):
        context = lab.remote.node.context
        node = rclpy.create_node("listener", context=context)
        self.heard, self.executor = [], RoundRobinExecutor(context=context)
        lab.callback(node.destroy_node)
        lab.callback(self.executor.shutdown)
        self.executor.add_node(node)
        # A node's timeout differs each time.
        self._timeouts_s = count(0.001, 1e-6)
        self._publishers = {name: node.create_publisher(String, name, 100) for name in depths}
        for name, depth in depths.items():
            node.create_subscription(String, name, lambda one: self.heard.append(one.data), depth)
        lab.until(lambda: all(one.get_subscription_count() for one in self._publishers.values()))

    def send(self, *names):
        for name in names:
            self._publishers[name].publish(String(data=name))
            assert self._publishers[name].wait_for_all_acked(Duration(seconds=30))

    def mark(self):
        return self.executor.create_task(self.heard.append, "mark")

    def spin(self):
        self.executor.spin_once(timeout_sec=next(self._timeouts_s))


def test_a_task_runs_after_the_messages_that_were_waiting(lab):
    listener = Listener(lab, state=2, presses=100)
    listener.send("state", *["presses"] * 5)
    listener.spin()
    task = listener.mark()
    for _ in range(10):
        listener.spin()
    assert listener.heard == ["state", *["presses"] * 5, "mark"]
    assert task.done()


def test_a_topic_that_is_never_empty_starves_neither_another_nor_a_task(lab):
    listener = Listener(lab, state=2, halt=100)
    listener.send("state", "halt")
    listener.mark()
    for _ in range(5):
        listener.send("state")
        listener.spin()
    assert listener.heard == ["state", "halt", "state", "mark", "state"]


def test_a_tasks_error_reaches_the_caller(lab):
    listener = Listener(lab)
    listener.executor.create_task(int, "no number")
    with pytest.raises(ValueError, match="no number"):
        lab.until(listener.spin)
