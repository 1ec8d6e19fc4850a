"""A snapshot of a rig's live cameras."""

from pathlib import Path

from pes_calibration.restore.snapshot import Snapshot
from pes_ros.bringup.joining import join
from pes_ros.rig.loading import load_rig


def rig_snapshot(rig: str | Path, namespace: str = "") -> Snapshot:
    """Taken while the arm stands still, with the tool's pose if that is published.

    It only listens. Of this package's nodes, none has to run.
    """
    understood = load_rig(rig)
    with join(understood.network, namespace) as remote:
        from pes_ros.nodes.clients.snapshot import take_snapshot

        return take_snapshot(remote, understood)
