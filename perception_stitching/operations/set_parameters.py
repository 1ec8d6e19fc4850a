"""Set parameters of a running node."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pes_ros.bringup.joining import join, require_ros_name
from pes_ros.rig.loading import load_rig
from pes_ros.rig.schema import Network


def set_parameters(
    node: str, values: Mapping[str, Any], *, rig: str | Path | None = None, namespace: str = ""
) -> dict[str, Any]:
    """Set all of the values or none, on the rig's network or else on this machine.

    A text is read as the type that the node declares, and as a list it is split at commas.
    """
    require_ros_name(node)
    with join(load_rig(rig).network if rig else Network(), namespace) as remote:
        from pes_ros.nodes.clients.parameters import typed_values

        typed = typed_values(remote, node, values)
        remote.set_parameters(node, **typed)
        return {"node": remote.node.resolve_service_name(node), "values": typed}
