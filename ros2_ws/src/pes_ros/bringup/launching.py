"""A scenario as a ROS 2 launch description.

The `ros2` command runs on the system's Python, which cannot see a venv's packages. So this module
needs none, and has the scenario planned by the Python that will run its nodes.
"""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    ExecuteProcess,
    OpaqueFunction,
    Shutdown,
)
from launch.events.process import SignalProcess
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from pes_models.errors import InputError
from pes_ros.bringup.share import PACKAGE

# launch leaves its processes running when it is terminated or killed.
_DIE_WITH_LAUNCH = "setpriv --pdeathsig TERM"
_LAUNCH_SETTINGS = ("emulate_tty", "sigterm_timeout", "sigkill_timeout")


def describe(scenario: str) -> LaunchDescription:
    """The launch description of a scenario."""
    arguments = _planned(scenario)
    defaults = {argument["name"]: argument["default_value"] for argument in arguments}

    def nodes(context: LaunchContext) -> list[ExecuteProcess]:
        given = context.launch_configurations
        values = {name: given[name] for name in defaults if given[name] != defaults[name]}
        # launch ignores a mistyped argument, and `dryrun:=true` would then move the arm.
        # Under another launch file, though, the command line's arguments are that file's.
        if any(Path(word).name == f"{scenario}.launch.py" for word in sys.argv):
            typed = dict(word.partition(":=")[::2] for word in context.argv)
            values |= {name: typed[name] for name in typed.keys() - {*defaults, *_LAUNCH_SETTINGS}}
        planned = _planned(scenario, json.dumps(values))
        return [*_actions(planned["nodes"]), *_console(planned["console"])]

    declarations = [DeclareLaunchArgument(**argument) for argument in arguments]
    return LaunchDescription([*declarations, OpaqueFunction(function=nodes)])


def _planned(*words: str) -> Any:
    command = ["python3", "-m", "pes_ros.bringup.launch_plan", *words]
    answer = subprocess.run(command, capture_output=True, text=True)
    if answer.returncode and re.search("^(Import|ModuleNotFound)Error", answer.stderr, re.M):
        cause = answer.stderr.splitlines()[-1]
        raise InputError(f"{cause}. Activate the venv that has {PACKAGE}'s dependencies.")
    if answer.returncode:
        raise InputError(answer.stderr.strip())
    return json.loads(answer.stdout)


def _actions(nodes: list[dict[str, Any]]) -> list[Node]:
    """An essential node's exit ends the first, which is the gate. Its exit ends the others."""
    # launch sends SIGINT to all at once, so the others ignore it. Its timers still apply to them.
    # A session of its own keeps the terminal's signals from reaching a node out of order.
    prefix = f"{_DIE_WITH_LAUNCH} setsid env PES_IGNORE_SIGINT=1"
    others = [
        _action(node, prefix, [Shutdown()] if node["essential"] else []) for node in nodes[1:]
    ]
    end_others = SignalProcess(signal_number=signal.SIGTERM, process_matcher=others.__contains__)
    on_exit = [EmitEvent(event=end_others), Shutdown()]
    return [_action(nodes[0], _DIE_WITH_LAUNCH, on_exit), *others]


def _console(command: list[str] | None) -> list[ExecuteProcess]:
    """Its exit ends nothing. Its link goes to the screen, and into no log."""
    own = {"name": "console", "prefix": _DIE_WITH_LAUNCH, "output": "screen"}
    return [ExecuteProcess(cmd=command, **own)] if command else []


def _action(node: dict[str, Any], prefix: str, on_exit: list[Any]) -> Node:
    values = [
        f"{name}:={json.dumps(value, ensure_ascii=False)}"
        for name, value in node["parameters"].items()
    ]
    return Node(
        package=PACKAGE,
        executable=node["executable"],
        name=node["name"],
        exec_name=node["name"],
        namespace=node["namespace"] or None,
        # Not `parameters`: its YAML file would turn a text such as `1e3` into a number.
        ros_arguments=[word for value in values for word in ("-p", value)],
        remappings=[tuple(pair) for pair in node["remappings"]],
        additional_env=node["environment"],
        prefix=prefix,
        sigkill_timeout=LaunchConfiguration("sigkill_timeout", default=str(node["grace_s"])),
        output="screen",
        on_exit=on_exit,
    )
