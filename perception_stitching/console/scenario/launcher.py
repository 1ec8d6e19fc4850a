"""Starts and ends the console's own scenarios, one at a time."""

import re
import signal
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import IO, TYPE_CHECKING, Any

from perception_stitching.console.folder import WorkFolder
from perception_stitching.console.scenario.running import Scenario
from pes_models.errors import InputError

if TYPE_CHECKING:
    from pes_ros.bringup.scenarios import NodeSpec

_LOOK_S = 0.05
_DISCOVERY_S = 6.5
"""A participant announces itself every 3 s, and on a busy machine one announcement can be lost."""
_LAST_WORDS_S = 0.3
_LOG_BYTES, _LOG_LINES = 1 << 14, 12
_LOG_PREFIX = re.compile(r"^\[\w+\] \[[\d.]+\] \[[\w.]+\]: ")


class Launcher:
    """Holds the `scenario`, and tells how the last one `ended`.

    Its nodes end with the console, in order, even if that is killed. A scenario that serves the
    console is only followed.
    """

    def __init__(self, folder: WorkFolder, followed: dict[str, Any] | None = None) -> None:
        self.scenario = Scenario(followed, folder) if followed else None
        self.ended: dict[str, Any] | None = None
        self._folder, self._follows = folder, bool(followed)
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._closed = False

    def start(self, name: str, values: Mapping[str, Any], switch: bool = False) -> None:
        """With `switch`, the present scenario ends first, unless the new one is refused."""
        from perception_stitching.console.scenario.planning import planned
        from pes_ros.bringup.network import dds_environment, private_network

        self._require_own()
        about, nodes = planned(self._folder, name, values)
        with self._lock, ExitStack() as stack:
            if self.scenario and not switch:
                raise InputError(f"'{self.scenario.about['name']}' is running. End it first.")
            self._require_no_episode()
            self._end()
            if self._closed:
                raise InputError("The console is closing.")
            if about["simulated"]:
                network = dds_environment(stack.enter_context(private_network()))
                about |= {"environment": network}
                nodes = [replace(one, environment={**one.environment, **network}) for one in nodes]
            self.scenario, self.ended = Scenario(about, self._folder, own=True), None
            work = (self.scenario, nodes, stack.pop_all())
            self._thread = threading.Thread(target=self._run, args=work)
            self._thread.start()

    def end(self) -> None:
        """It returns once the nodes have ended."""
        self._require_own()
        with self._lock:
            self._require_no_episode()
            self._end()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._follows and self.scenario:
                self.scenario.close()
            self._end()

    def _end(self) -> None:
        if scenario := self.scenario:
            scenario.ending = True
        if self._thread:
            self._thread.join()

    def _require_own(self) -> None:
        if self._follows:
            raise InputError(
                "This scenario was started in a terminal. End it there, with Ctrl-C. "
                "`pes console` can start and switch scenarios."
            )

    def _require_no_episode(self) -> None:
        state = scenario.state() if (scenario := self.scenario) else {}
        recording = (state.get("recorder") or {}).get("phase") in ("running", "ended")
        if recording and state["linked"] and state["health"]["recorder"]["level"] != "silent":
            raise InputError("An episode is not saved yet. Save or discard it first.")

    def _run(self, scenario: Scenario, nodes: list["NodeSpec"], stack: ExitStack) -> None:
        ended: dict[str, Any] = {"node": None, "failed": False, "why": "", "log": []}
        try:
            ended |= self._supervise(scenario, nodes)
        except (InputError, OSError) as error:
            ended |= {"failed": True, "why": str(error)}
        finally:
            scenario.ending = True
            time.sleep(_LAST_WORDS_S)
            state = scenario.state()
            sessions = (state.get(name) or {} for name in ("recorder", "replay", "policy"))
            self.ended = ended | {
                "name": state["name"],
                "arguments": state["arguments"],
                "outcomes": [one["outcome"] for one in sessions if one.get("outcome")],
            }
            scenario.close()
            stack.close()
            self.scenario = None

    def _supervise(self, scenario: Scenario, nodes: list["NodeSpec"]) -> dict[str, Any]:
        from pes_ros.bringup.supervisor import Graph

        if "gate" in scenario.about["nodes"] and not scenario.about["simulated"]:
            _require_no_gate(scenario)
        with ExitStack() as stack:
            logs = {one.name: stack.enter_context(tempfile.TemporaryFile("a+b")) for one in nodes}
            with Graph([] if scenario.ending else nodes, logs, self._folder.root) as graph:
                while not (scenario.ending or (exited := graph.exited())):
                    time.sleep(_LOOK_S)
                if scenario.ending:
                    return {}
                scenario.ending = True
            assert exited
            return _cause(*exited, logs[exited[0]])


def _require_no_gate(scenario: Scenario) -> None:
    """Two gates would both command the arm."""
    while not (scenario.link.is_up or scenario.ending):
        time.sleep(_LOOK_S)
    until_s = time.monotonic() + _DISCOVERY_S
    while time.monotonic() < until_s and not scenario.ending:
        if scenario.link.state["gates"]:
            raise InputError(
                "Another scenario is running on this rig's network. End it, or use its console."
            )
        time.sleep(_LOOK_S)


def _cause(node: str, status: int, log: IO[bytes]) -> dict[str, Any]:
    """Why a node ended, from its exit status and the end of its log."""
    log.seek(max(log.seek(0, 2) - _LOG_BYTES, 0))
    text = log.read().decode(errors="replace").strip()
    lines = [_LOG_PREFIX.sub("", line) for line in text.splitlines()[-_LOG_LINES:]]
    if status == 0:
        why = f"The node '{node}' has finished."
    elif status == 2:
        why = f"The node '{node}' refused its input. {text.rpartition('Error: ')[2]}"
    elif status < 0:
        why = f"The node '{node}' was killed ({signal.strsignal(-status)}), so all stopped."
    else:
        why = f"The node '{node}' crashed, so all stopped. {lines[-1] if lines else ''}"
    return {"node": node, "failed": status != 0, "why": why, "log": lines}
