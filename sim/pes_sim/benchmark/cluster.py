"""Starts Ray on loopback, or joins a cluster whose nodes can all see the run's folder."""

import ipaddress
import logging
import os
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pes_models.errors import InputError
from pes_models.system import variables_set

_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "OMP_NUM_THREADS": "1"}
# Ray reads this as it is imported. At 0, it calls this machine 127.0.0.1 and binds only that.
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_OBJECT_STORE_BYTES = 80 * 2**20
"""About the least that Ray accepts. Jobs pass files, not objects."""
_ANSWER_S = 120.0


@contextmanager
def private_ray() -> Iterator[dict[str, Any]]:
    """The options for a Ray node, started in this block, that keeps to loopback."""
    # Even without the dashboard and usage statistics, Ray starts a dashboard process that asks
    # cloud metadata services where it runs. It goes on without that process if its port is taken.
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        # Ray would run its workers at niceness 15, whatever the caller's.
        variables_set(_QUIET | _LOOPBACK | {"RAY_worker_niceness": "0"}),
    ):
        host, port = taken.getsockname()
        yield {"include_dashboard": False, "dashboard_host": host, "dashboard_port": port}


@contextmanager
def ray_session(address: str | None, workers: int | None, run: Path) -> Iterator[None]:
    """Join the cluster at `address`, or start a Ray with `workers` CPUs, by default all."""
    private = address is None or _is_loopback(address)
    with private_ray() if private else variables_set(_QUIET) as options:
        import ray

        if ray.is_initialized():
            raise InputError("This process already uses Ray. Call ray.shutdown() first.")
        try:
            if address is None:
                ray.init(
                    "local",
                    num_cpus=workers or len(os.sched_getaffinity(0)),
                    object_store_memory=_OBJECT_STORE_BYTES,
                    # The taken port would be logged as an error.
                    logging_level=logging.CRITICAL,
                    **options or {},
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
