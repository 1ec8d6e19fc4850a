"""Call a service of a running scenario."""

from pathlib import Path
from typing import Any

from pes_models.errors import InputError, suggestion
from pes_ros.bringup.joining import join, require_ros_name
from pes_ros.rig.loading import load_rig
from pes_ros.rig.schema import Network

_TRIGGER = "std_srvs/srv/Trigger"
_DISCOVERY_S = 5.0


def call(
    service: str, *, rig: str | Path | None = None, namespace: str = "", timeout_s: float = 60.0
) -> dict[str, Any]:
    """Call a Trigger service on the rig's network, or else on this machine. A refusal raises."""
    require_ros_name(service)
    with join(load_rig(rig).network if rig else Network(), namespace) as remote:
        name = remote.node.resolve_service_name(service)

        def offered() -> list[str]:
            services = remote.node.get_service_names_and_types()
            return sorted(one for one, kinds in services if _TRIGGER in kinds)

        if not remote.wait(lambda: name in offered(), min(timeout_s, _DISCOVERY_S)):
            remedy = "Start its scenario, and pass the same rig with --rig."
            hint = suggestion(name, offered()) if offered() else remedy
            raise InputError(f"No node offers {name}. {hint}")
        return {"service": name, "message": remote.call(service, timeout_s)}
