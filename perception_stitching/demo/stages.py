"""The demo's stages: commands as a user would type them, and scenarios over DDS."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import IO

from perception_stitching.demo.schedule import Poll, Stage
from pes_models.dataset.episode_file import read_episode
from pes_models.dataset.folder import episode_paths
from pes_ros.bringup.network import dds_environment, private_network
from pes_ros.bringup.scenarios import NodeSpec, plan
from pes_ros.bringup.supervisor import Graph

HOME_CAMERAS = ("frontview", "agentview")
ORBIT_DEG = 50
OTHER_CAMERAS = ("sideview", f"agentview+orbit{ORBIT_DEG}")
MOVED_CAMERAS = (HOME_CAMERAS[0], OTHER_CAMERAS[1])
ADAPTATION_EPISODES = 10
_BUILD = "/anchor_builder/build"
_BUILD_S = 600.0


@dataclass(frozen=True)
class Condition:
    """One row of the demo's table."""

    name: str
    title: str
    policy: str
    cameras: tuple[str, ...]
    blind: int = 0
    restored: bool = False


CONDITIONS = (
    Condition("original", "Original camera", "policy_1", HOME_CAMERAS),
    Condition("moved", "Camera moved", "policy_1", MOVED_CAMERAS),
    Condition("restored", "Restored: no replay", "policy_1", MOVED_CAMERAS, restored=True),
    Condition("adapted", f"Adapted: {ADAPTATION_EPISODES} replays", "adapted", MOVED_CAMERAS),
    Condition("stitched", "Stitched: all replayed", "stitched", MOVED_CAMERAS),
    Condition("blind", "Control: slot 2 blind", "stitched", MOVED_CAMERAS, blind=2),
)


@dataclass(frozen=True)
class DemoSettings:
    """The settings that a folder's results were made with."""

    seed: int
    episodes: int
    trials: int


def stages(settings: DemoSettings, out: Path) -> list[Stage]:
    """The demo's stages, the most urgent first: the restored view leads."""
    first, second, anchors = out / "demonstrations", out / "replays", out / "anchors.json"

    def command(name: str, title: str, needs: tuple[str, ...], *arguments: object) -> Stage:
        start = partial(_command, [*map(str, arguments), "--out", str(out / name)])
        return Stage(name, title, needs, start, lambda: int((out / name).exists()))

    def training(number: int, dataset: Path) -> Stage:
        seed = (2 * settings.seed + number) % 2**31
        arguments = ("train", dataset, "--anchors", anchors, "--seed", seed)
        needs = (dataset.name, "anchors")
        return command(f"policy_{number}", f"Training policy {number}", needs, *arguments)

    def snapshot(name: str, cameras: tuple[str, ...]) -> Stage:
        arguments = ("snapshot", "--task", "lift", "--cameras", ",".join(cameras))
        return command(name, f"Snapshot {name}", (), *arguments, "--seed", settings.seed)

    def trials(condition: Condition) -> Stage:
        folder = out / "trials" / condition.name

        def start(log: IO[bytes]) -> Iterator[Poll]:
            yield from _scenario(
                "sim",
                log,
                policy=str(out / condition.policy),
                cameras=",".join(condition.cameras),
                blind=condition.blind,
                restoration=str(out / "restoration") if condition.restored else "",
                trials=settings.trials - _count_trials(folder),
                seed=settings.seed,
                out=str(folder),
            )

        title = f"Trials: {condition.name}"
        needs = (condition.policy, "restoration") if condition.restored else (condition.policy,)
        count = partial(_count_trials, folder)
        return Stage(
            f"trials_{condition.name}", title, needs, contextmanager(start), count, settings.trials
        )

    replay = partial(
        contextmanager(_scenario),
        "replay",
        source=str(first),
        out=str(second),
        cameras=",".join(OTHER_CAMERAS),
        home=False,
        exit_when_done=True,
    )
    collect = ["collect", "--task", "lift", "--cameras", ",".join(HOME_CAMERAS)]
    collect += ["--episodes", str(settings.episodes), "--seed", str(settings.seed)]
    adapt = ["adapt", out / "policy_1", first, second, "--slot", 2, "--seed", settings.seed]
    adapt += ["--episodes", ADAPTATION_EPISODES]
    stitch = ("stitch", out / "policy_1", out / "policy_2", "--slot", 2)
    build = partial(_anchor_builder, first, anchors, settings.seed)
    relocate = ("relocate", out / "before", out / "after")
    replayed = partial(_count, second)
    return [
        command(first.name, "Collecting demonstrations", (), *collect),
        snapshot("before", HOME_CAMERAS),
        snapshot("after", MOVED_CAMERAS),
        command("restoration", "Locating the camera", ("before", "after"), *relocate),
        Stage("anchors", "Building anchors", (first.name,), build, lambda: int(anchors.exists())),
        training(1, first),
        *(trials(one) for one in CONDITIONS if one.restored),
        Stage(second.name, "Replaying", (first.name,), replay, replayed, settings.episodes),
        training(2, second),
        command("stitched", "Stitching", ("policy_1", "policy_2"), *stitch),
        command("adapted", "Adapting", ("policy_1", second.name), *adapt),
        *(trials(one) for one in CONDITIONS if not one.restored),
    ]


def _count_trials(dataset: Path) -> int:
    return sum(_file_counts(file, file.stat().st_mtime_ns) for file in episode_paths(dataset))


@cache
def _file_counts(file: Path, written_ns: int) -> bool:
    return not read_episode(file).cut_short


def _count(dataset: Path) -> int:
    return len(episode_paths(dataset))


@contextmanager
def _command(arguments: list[str], log: IO[bytes]) -> Iterator[Poll]:
    process = subprocess.Popen(
        [sys.executable, "-m", "perception_stitching", *arguments],
        env={**os.environ, "OMP_NUM_THREADS": "1"},
        stdout=log,
        stderr=log,
    )
    with process:
        try:
            yield process.poll
        finally:
            process.terminate()


def _scenario(scenario: str, log: IO[bytes], **arguments: object) -> Iterator[Poll]:
    unattended = {"lockstep": True, "arm": True, "teleop": False, "markers": False}
    nodes = plan(scenario, unattended | arguments)
    with private_network() as network:
        private = dds_environment(network)
        nodes = [replace(node, environment={**node.environment, **private}) for node in nodes]
        with Graph(nodes, log) as graph:
            yield lambda: ended[1] if (ended := graph.exited()) else None


@contextmanager
def _anchor_builder(dataset: Path, out: Path, seed: int, log: IO[bytes]) -> Iterator[Poll]:
    """Anchors are chosen before the replays exist. Training checks them there."""
    from pes_ros.nodes.clients.remote import Remote

    parameters = {"datasets": [str(dataset)], "out": str(out), "seed": seed}
    with private_network() as network:
        environment = dds_environment(network) | {"OMP_NUM_THREADS": "1"}
        builder = NodeSpec("anchor_builder", "anchor_builder", parameters, (), environment)
        with Graph([builder], log) as graph, Remote(environment) as remote:
            # On a busy machine, the node takes longer to start than a call waits for it.
            services = remote.node.get_service_names_and_types
            remote.wait(lambda: graph.exited() or _BUILD in dict(services()), _BUILD_S)
            remote.call(_BUILD, _BUILD_S)
    yield lambda: 0
