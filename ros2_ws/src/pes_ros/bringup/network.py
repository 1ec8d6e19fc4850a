"""Who can find the graph, and how images travel: the environment that each node starts with."""

import os
import random
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from pes_models.errors import InputError
from pes_ros.bringup.share import launch_folder
from pes_ros.rig.schema import Network

# Their UDP ports lie above those of the domains that people choose, and below the ephemeral ones.
# CRISP's demos use 100.
_PRIVATE_DOMAINS = range(60, 100)


def dds_environment(network: Network) -> dict[str, str]:
    """The environment variables that put a process on that network."""
    loopback = network.discovery == "loopback"
    # Humble has no discovery range, and would search the whole subnet.
    humble = os.environ.get("ROS_DISTRO") == "humble"
    confined = loopback or (humble and network.discovery == "localhost")
    if confined and network.peers:
        raise InputError("ROS 2 Humble cannot look for peers. Set network.discovery to subnet.")
    profile = launch_folder() / "dds" / ("loopback.xml" if confined else "large_images.xml")
    environment = {
        # Fast DDS 2, as in Jazzy, reads the first. Fast DDS 3 reads the second.
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(profile),
        "FASTDDS_DEFAULT_PROFILES_FILE": str(profile),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT"
        if loopback
        else network.discovery.upper(),
        "ROS_STATIC_PEERS": ";".join(map(str, network.peers)),
    }
    if loopback:
        # Another middleware, or a discovery server, would ignore the profile's confinement.
        environment |= {"RMW_IMPLEMENTATION": "rmw_fastrtps_cpp", "ROS_DISCOVERY_SERVER": ""}
    if humble:
        # Fast DDS is confined by the profile, to whose transports this would only add.
        middleware = environment.get("RMW_IMPLEMENTATION") or os.environ.get("RMW_IMPLEMENTATION")
        other = "fastrtps" not in (middleware or "fastrtps")
        environment["ROS_LOCALHOST_ONLY"] = "1" if confined and other else "0"
    if network.domain_id is not None:
        environment["ROS_DOMAIN_ID"] = str(network.domain_id)
    return environment


@contextmanager
def private_network() -> Iterator[Network]:
    """A loopback network, on a domain that no other demo or test on this machine is using."""
    for domain_id in random.SystemRandom().sample(_PRIVATE_DOMAINS, len(_PRIVATE_DOMAINS)):
        lock = FileLock(Path(tempfile.gettempdir()) / f"pes_domain_{domain_id}.lock", timeout=0)
        try:
            lock.acquire()
        except (Timeout, PermissionError):
            continue
        try:
            yield Network(discovery="loopback", domain_id=domain_id)
        finally:
            lock.release()
        return
    raise InputError("All private DDS domains are in use. Let another run finish first.")
