"""Runs one node as a process."""

import importlib
import os
import signal
import sys
from collections.abc import Callable

import rclpy
from rclpy.executors import Executor
from rclpy.signals import SignalHandlerOptions

from pes_models.errors import InputError
from pes_ros.nodes.base.node import StackNode
from pes_ros.nodes.base.round_robin import RoundRobinExecutor

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def make_executor(context: rclpy.Context | None = None) -> Executor:
    """The events executor, which costs far less per message, unless this release lacks it."""
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        return RoundRobinExecutor(context=context)
    return EventsExecutor(context=context)


def run(make_node: Callable[[], StackNode]) -> int:
    """Spin a node until it ends or is signalled, and give the exit status."""
    signals: list[int] = []
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda received, _: signals.append(received))
    if os.environ.pop("PES_IGNORE_SIGINT", None):
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    # rclpy's own handlers would close the context before a stop could be published.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    # If `pes up` is killed, its nodes must not go on unwatched.
    supervisor = int(os.environ.pop("PES_SUPERVISOR_PID", 0))
    try:
        node = make_node()
        executor = make_executor()
        executor.add_node(node)
        try:
            while not signals and node.exit_status is None and supervisor in (0, os.getppid()):
                node.keep_reporting()
                executor.spin_once(timeout_sec=min(node.poll(), 0.1))
        finally:
            node.close()
        return node.exit_status or 0
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    finally:
        # ros2 launch signals twice, and Python drops its handlers while it exits.
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        rclpy.try_shutdown()


def main(executable: str) -> None:
    """Run the node that the module of this name calls `NODE`."""
    sys.exit(run(lambda: importlib.import_module(f"pes_ros.nodes.{executable}").NODE()))
