"""Starts Ray on loopback, or joins a cluster whose nodes can all see the run's folder."""

import ipaddress
import logging
import os
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from pes_models.errors import InputError
from pes_models.system import variables_set

_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "OMP_NUM_THREADS": "1"}
# Ray reads this as it is imported. At 0, it calls this machine 127.0.0.1 and binds only that.
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_OBJECT_STORE_BYTES = 80 * 2**20
"""About the least that Ray accepts. Jobs pass files, not objects."""
_ANSWER_S = 120.0


@contextmanager
def private_ray() -> Iterator[None]:
    """Ray nodes that are started in this block listen on loopback and contact nothing else."""
    # Ray would run its workers at niceness 15, whatever the caller's.
    with variables_set(_QUIET | _LOOPBACK | {"RAY_worker_niceness": "0"}):
        from ray._private.node import Node

        # Without the dashboard, this process only gathers usage statistics. Even with those off
        # it asks cloud metadata services where it runs, and Ray has no option against that.
        with mock.patch.object(Node, "start_api_server"):
            yield


@contextmanager
def ray_session(address: str | None, workers: int | None, run: Path) -> Iterator[None]:
    """Without an address, a Ray of its own with `workers` CPUs, by default all."""
    with private_ray() if address is None or _is_loopback(address) else variables_set(_QUIET):
        import ray

        if ray.is_initialized():
            raise InputError("This process already uses Ray. Call ray.shutdown() first.")
        try:
            if address is None:
                ray.init(
                    "local",
                    num_cpus=workers or len(os.sched_getaffinity(0)),
                    include_dashboard=False,
                    object_store_memory=_OBJECT_STORE_BYTES,
                    logging_level=logging.ERROR,
                )
            else:
                _join(address)
                require_shared(run)
            yield
        finally:
            ray.shutdown()


def require_shared(run: Path) -> None:
    """Refuse a cluster in which a node with CPUs lacks the folder or this package."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    # An old results file would prove nothing, since a copy of the folder has one too.
    token = run / f".visible-{uuid.uuid4().hex}"

    # Nested, so that it travels whole to a node that cannot import this module.
    def fault() -> str | None:
        from importlib.util import find_spec

        if not all(map(find_spec, ("pes_sim", "robosuite"))):
            return "lacks this package or its `bench` extra. Install them on every node"
        if not (token.is_file() and os.access(run, os.W_OK)):
            return f"cannot see or write {run}. Put --out on a file system that all nodes mount"
        return None

    task = ray.remote(num_cpus=1)(fault)
    token.touch()
    try:
        nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        if not nodes:
            raise InputError("The Ray cluster has no node with a CPU. Start one, then try again.")
        for node in nodes:
            there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            answer = task.options(num_cpus=0, scheduling_strategy=there).remote()
            try:
                found = ray.get(answer, timeout=_ANSWER_S)
            except ray.exceptions.RayError as error:
                found = f"does not answer ({error}). Restart it"
            if found:
                raise InputError(f"The Ray node {node['NodeManagerHostname']} {found}.")
    finally:
        token.unlink()


def _join(address: str) -> None:
    import ray

    host, _, port = address.rpartition(":")
    remedy = "Give the HOST:PORT that `ray start --head` printed."
    if not (host and port.isdigit()) or "/" in host:
        raise InputError(f"'{address}' is not a Ray address. {remedy}")
    try:
        # Ray itself would keep trying for minutes.
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR)
    except (OSError, OverflowError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(f"Cannot join a Ray cluster at {address} ({error}). {remedy}") from None


def _is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
