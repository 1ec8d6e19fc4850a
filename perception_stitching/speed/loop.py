"""Times the live loop, from an image's stamp to the gate's output, with the real nodes over DDS."""

import math
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import yaml

from perception_stitching.speed.jitter import wake_delays
from pes_models.config.manifest import read_manifest, read_weights, write_policy_folder
from pes_models.dataset.episode import Setup
from pes_models.errors import InputError
from pes_models.progress import Progress, silent
from pes_models.runtime.inference import open_runtime
from pes_ros.bringup.joining import join
from pes_ros.bringup.network import private_network
from pes_ros.bringup.scenarios import NodeSpec, plan
from pes_ros.bringup.supervisor import Graph
from pes_ros.loop_trace import Usage, spread_ms
from pes_ros.rig.loading import load_rig
from pes_ros.rig.schema import Network

if TYPE_CHECKING:
    from pes_ros.nodes.clients.bench_probe import BenchProbe

FPS = 30
MOST_MISSED = 0.001
_START_S = 120.0
_SETTLE_S = 1.5
_SAMPLE_S = 0.5

Beside = Callable[[dict[str, Any]], tuple[dict[str, Any], dict[str, Any]]]
"""Starts more for a rig. It gives the rig to use, and further arguments of deploy."""


@dataclass(frozen=True)
class RunningLoop:
    """An endless trial. `arguments` are those of its deploy scenario."""

    probe: "BenchProbe"
    graph: Graph
    log: IO[bytes]
    arguments: dict[str, Any]
    backend: str
    rate_hz: float

    def watch(self, seconds: float) -> None:
        self.probe.listen(seconds)
        if ended := self.graph.exited():
            said = Path(self.log.name).read_text(errors="replace").strip().splitlines()[-12:]
            raise InputError("\n".join([f"The node '{ended[0]}' ended. The log ends with:", *said]))

    def measure(self, seconds: float, progress: Progress = silent) -> dict[str, Any]:
        """The figures of the next so many seconds, as `measure_loop` explains them."""
        gate_stopped, trace = None, self.probe.trace
        # The sleeper starts before the figures do, as its start would hold up the loop.
        with wake_delays() as delays_s:
            self.watch(_SETTLE_S)
            start_s = now_s = time.time()
            # Listening a little longer lets the last reports arrive.
            while now_s < start_s + (1 if gate_stopped else seconds + _SAMPLE_S / 2):
                self.watch(_SAMPLE_S)
                now_s, gate = time.time(), self.probe.gate
                for name, process in self.graph.processes.items():
                    trace.usage.setdefault(name, []).append(Usage.of(process.pid, now_s))
                done_s = int(min(now_s - start_s, seconds))
                progress(f"Loop at {self.rate_hz:g} Hz", done_s, int(seconds))
                gate_stopped = gate.reason if gate.mode == "stopped" else None
        figures = trace.figures(start_s, start_s + seconds, self.rate_hz, FPS)
        return {
            "seconds": seconds,
            "rate_hz": self.rate_hz,
            "streams": len(trace.frames_s),
            "backend": self.backend,
            **figures,
            "jitter_ms": spread_ms(np.array(delays_s)),
            "stopped": gate_stopped,
            "holds": not gate_stopped and figures["missed_tick_rate"] < MOST_MISSED,
        }


@contextmanager
def running_loop(
    policy: str | Path,
    rate_hz: float = 20.0,
    state_hz: float = 500.0,
    recording: str | Path | None = None,
    backend: str = "auto",
    beside: Beside | None = None,
) -> Iterator[RunningLoop]:
    """The loop that `measure_loop` times, once it runs."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        network = stack.enter_context(private_network())
        policy = at_rate(Path(policy), rate_hz, folder)
        # Exporting the graph here keeps torch out of the policy node's memory.
        runtime = open_runtime(policy, backend)
        rig_file = folder / "rig.yaml"
        rig = _rig(runtime.setup, network, recording)
        rig, more = beside(rig) if beside else (rig, {})
        rig_file.write_text(yaml.safe_dump(rig))
        remote = stack.enter_context(join(network))
        from pes_ros.nodes.clients.bench_probe import BenchProbe

        probe = stack.enter_context(closing(BenchProbe(remote, load_rig(rig_file))))
        log = stack.enter_context((folder / "log").open("wb"))
        arguments = _arguments(rig_file, policy, backend) | more
        graph = stack.enter_context(Graph(_nodes(arguments, state_hz), log))
        loop = RunningLoop(probe, graph, log, arguments, runtime.backend, rate_hz)

        deadline_s = time.monotonic() + _START_S
        while not probe.try_to_start():
            loop.watch(0.2)
            if time.monotonic() > deadline_s:
                raise InputError(f"The loop did not start: {probe.status}. Use a quieter machine.")
        yield loop


def measure_loop(
    policy: str | Path,
    seconds: float = 60.0,
    rate_hz: float = 20.0,
    *,
    state_hz: float = 500.0,
    recording: str | Path | None = None,
    backend: str = "auto",
    progress: Progress = silent,
) -> dict[str, Any]:
    """Run `policy` on a private loopback domain, with a 640x480 stream at 30 Hz for each slot.

    The streams are noise, or come from RealSense nodes that play `recording`. `latency_ms` runs
    from the stamp of the newest image in an observation, which its publisher sets before it builds
    the message, until the gate has published the first target that answers it.
    `oldest_image_latency_ms` starts at the other camera's stamp. `hops_ms` says where the time
    goes, and `jitter_ms` how late an idle process woke meanwhile. `stopped` is why the gate ended
    the run early, if it did. It `holds` if it ran to the end and missed under 0.1% of ticks.
    """
    _require_possible(seconds, rate_hz, state_hz)
    with running_loop(policy, rate_hz, state_hz, recording, backend) as loop:
        figures = loop.measure(seconds, progress)
    return {"state_hz": state_hz, "source": "realsense" if recording else "noise", **figures}


def highest_rate(
    policy: str | Path,
    seconds: float = 10.0,
    rates_hz: Sequence[float] = (20, 30, 50, 100, 150, 200),
    state_hz: float = 500.0,
    **options: Any,
) -> dict[str, Any]:
    """Run `measure_loop` at rising rates until one fails. Above 30 Hz, the images repeat."""
    for rate_hz in rates_hz:
        _require_possible(seconds, rate_hz, state_hz)
    runs = []
    for rate_hz in sorted(rates_hz):
        runs.append(measure_loop(policy, seconds, rate_hz, state_hz=state_hz, **options))
        if not runs[-1]["holds"]:
            break
    held = [run["rate_hz"] for run in runs if run["holds"]]
    return {"highest_rate_hz": max(held, default=None), "runs": runs}


def _require_possible(seconds: float, rate_hz: float, state_hz: float) -> None:
    if not (seconds >= 2 and 1 <= rate_hz <= state_hz <= 2000 and math.isfinite(seconds)):
        raise InputError("The loop needs at least 2 seconds, and 1 <= rate_hz <= state_hz <= 2000.")


def at_rate(policy: Path, rate_hz: float, folder: Path) -> Path:
    """A rig refuses a policy of another rate, so the benchmark runs a relabelled copy."""
    manifest = read_manifest(policy)
    if manifest.setup.actions.rate_hz == rate_hz:
        return policy
    setup = replace(manifest.setup, actions=replace(manifest.setup.actions, rate_hz=float(rate_hz)))
    weights = read_weights(policy, manifest)
    write_policy_folder(folder / "policy", replace(manifest, setup=setup), weights)
    return folder / "policy"


def _rig(setup: Setup, network: Network, recording: str | Path | None) -> dict[str, Any]:
    source = {"file": str(Path(recording).resolve())} if recording else {}
    watchdogs = ("camera_s", "state_s", "gripper_s", "source_s")
    return {
        "task": setup.task,
        "sim": {"robot": setup.robot} if setup.robot else {},
        "cameras": [
            {"name": one.name, "size": one.size, "crop": one.crop, "fps": FPS, **source}
            for one in setup.cameras
        ],
        "actions": vars(setup.actions),
        "deadman": False,
        "workspace": {"min_m": [0.2, -0.3, 0.05], "max_m": [0.7, 0.3, 0.5]},
        "home": {"position_m": [0.4, 0.0, 0.3], "quaternion_xyzw": [1, 0, 0, 0]},
        # A hold-up must show in the figures as missed ticks, and not end the run.
        "timeouts": dict.fromkeys(watchdogs, 2.0),
        "limits": {"max_lead_m": 1.0, "max_lead_rad": 3.0},
        "network": network.model_dump(mode="json"),
    }


def _arguments(rig_file: Path, policy: Path, backend: str) -> dict[str, Any]:
    """One endless trial of the deploy scenario, which is not recorded."""
    arguments = {"rig": str(rig_file), "policy": str(policy), "backend": backend, "out": ""}
    bare = dict.fromkeys(("home", "teleop", "monitor", "markers"), False)
    return arguments | bare | {"timeout_s": 1_000_000.0}


def _nodes(arguments: dict[str, Any], state_hz: float) -> list[NodeSpec]:
    """The scenario's nodes, with the load as their robot."""
    nodes = plan("deploy", arguments)
    parameters = {"rig": arguments["rig"], "state_hz": float(state_hz)}
    load = replace(nodes[0], executable="bench_load", name="bench_load", parameters=parameters)
    return [*nodes, load]
