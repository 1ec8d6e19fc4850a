"""A scenario as a ROS 2 launch description."""

import json
import signal
import sys
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, EmitEvent, OpaqueFunction, Shutdown
from launch.events.process import SignalProcess
from launch_ros.actions import Node

from pes_models.errors import require_choice
from pes_ros.scenarios import SCENARIOS, NodeSpec, plan
from pes_ros.share import PACKAGE

# launch leaves its processes running when it is terminated or killed.
_DIE_WITH_LAUNCH = "setpriv --pdeathsig TERM"
_LAUNCH_SETTINGS = ("emulate_tty", "sigterm_timeout", "sigkill_timeout")


class _Follower(Node):
    """A node that is told to stop only once the gate has ended. launch's timers still apply."""

    def _shutdown_process(self, context: LaunchContext, *, send_sigint: bool) -> Any:
        return super()._shutdown_process(context, send_sigint=False)


def describe(scenario: str) -> LaunchDescription:
    fields = SCENARIOS[scenario][0].model_fields
    defaults = {
        name: None if field.is_required() else _as_text(field.default)
        for name, field in fields.items()
    }

    def nodes(context: LaunchContext) -> list[Node]:
        # launch ignores a mistyped argument, and `dryrun:=true` would then move the arm.
        # Under another launch file, though, the command line's arguments are that file's.
        if any(Path(word).name == f"{scenario}.launch.py" for word in sys.argv):
            for name in {word.partition(":=")[0] for word in context.argv} - {*_LAUNCH_SETTINGS}:
                require_choice("argument", name, fields)
        given = context.launch_configurations
        values = {name: given[name] for name in fields if given[name] != defaults[name]}
        return _actions(plan(scenario, values))

    arguments = [
        DeclareLaunchArgument(name, default_value=defaults[name], description=field.description)
        for name, field in fields.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])


def _actions(nodes: list[NodeSpec]) -> list[Node]:
    """Any exit ends the first node, which is the gate, and its exit ends the others."""
    # A session of its own keeps the terminal's Ctrl-C from reaching a node out of order.
    others = [
        _action(_Follower, node, f"{_DIE_WITH_LAUNCH} setsid", [Shutdown()]) for node in nodes[1:]
    ]
    end_others = SignalProcess(signal_number=signal.SIGINT, process_matcher=others.__contains__)
    on_exit = [EmitEvent(event=end_others), Shutdown()]
    return [_action(Node, nodes[0], _DIE_WITH_LAUNCH, on_exit), *others]


def _action(kind: type[Node], node: NodeSpec, prefix: str, on_exit: list[Any]) -> Node:
    values = [
        f"{name}:={json.dumps(value, ensure_ascii=False)}"
        for name, value in node.parameters.items()
    ]
    return kind(
        package=PACKAGE,
        executable=node.executable,
        name=node.name,
        exec_name=node.name,
        namespace=node.namespace or None,
        # Not `parameters`: its YAML file would turn a text such as `1e3` into a number.
        ros_arguments=[word for value in values for word in ("-p", value)],
        remappings=list(node.remappings),
        additional_env=dict(node.environment),
        prefix=prefix,
        output="screen",
        on_exit=on_exit,
    )


def _as_text(default: object) -> str:
    return str(default).lower() if isinstance(default, bool) else str(default)
