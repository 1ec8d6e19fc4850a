"""Joins a rig's graph from a command, on machines that may have no ROS 2."""

from typing import TYPE_CHECKING

from pydantic import TypeAdapter, ValidationError

from pes_models.errors import InputError
from pes_ros.bringup.network import dds_environment
from pes_ros.bringup.supervisor import require_ros
from pes_ros.rig.schema import Network
from pes_ros.rig.values import RosName

if TYPE_CHECKING:
    from pes_ros.nodes.clients.remote import Remote


def join(network: Network, namespace: str = "") -> "Remote":
    """A client of the graph on that network."""
    require_ros()
    from pes_ros.nodes.clients.remote import Remote

    return Remote(dds_environment(network), namespace and require_ros_name(namespace))


def require_ros_name(name: str) -> str:
    """The name, if it is valid in ROS."""
    try:
        return TypeAdapter(RosName).validate_python(name)
    except ValidationError:
        raise InputError(
            f"'{name}' is not a ROS name. Use letters, digits and _, in parts divided by /."
        ) from None
