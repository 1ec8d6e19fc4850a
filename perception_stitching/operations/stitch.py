"""Put one policy's encoder into another."""

from pathlib import Path
from typing import Any

from perception_stitching.operations.info import describe_slots
from pes_models.stitch import stitch_policies


def stitch(
    base: str | Path,
    donor: str | Path,
    out: str | Path,
    *,
    slot: int,
    plain: bool = False,
    force: bool = False,
) -> dict[str, Any]:
    """Write `base` with `donor`'s encoder in `slot`, aligned to the old one unless `plain`."""
    manifest = stitch_policies(Path(base), Path(donor), slot, Path(out), plain, force)
    return {"path": str(out), "id": manifest.id, "slots": describe_slots(manifest)}
