"""Which repairs the camera monitor's verdict allows, and the cheapest that it can vouch for."""

from collections.abc import Mapping
from typing import Any, Literal

Way = Literal["put_back", "restore", "encoder", "adapt", "stitch"]
_ANOTHER_VIEW = ("moved", "covered", "blocked")


def changed_cameras(verdict: Mapping[str, Any]) -> list[str]:
    """Those that show another view than in training, whether or not it is being restored."""
    faulty = [one["camera"] for one in verdict["faults"] if one["cause"] in _ANOTHER_VIEW]
    restored = verdict["restoration"]["cameras"] if verdict["restoration"] else []
    return [name for name in verdict["cameras"] if name in (*faulty, *restored)]


def ways(verdict: Mapping[str, Any], restoration_phase: str) -> tuple[list[Way], Way | None]:
    """The ways, cheapest first, and the one to recommend if there is an alarm."""
    if not (cameras := changed_cameras(verdict)):
        return [], None
    faults = [one for one in verdict["faults"] if one["camera"] in cameras]
    ours = not verdict.get("foreign")
    applies: dict[Way, bool] = {
        "put_back": True,
        "restore": any(one["cause"] != "blocked" and not one["on_wrist"] for one in faults),
        "encoder": any(one["encoders"] for one in faults),
        "adapt": ours,
        "stitch": ours and len(cameras) == 1,
    }
    offered = [way for way in applies if applies[way]]
    if not faults:
        return offered, None
    if applies["restore"] and restoration_phase not in ("unsure", "rejected"):
        return offered, "restore"
    if applies["encoder"]:
        return offered, "encoder"
    # Whatever covers a lens should be taken away, not learnt.
    moved = all(one["cause"] == "moved" for one in faults)
    return offered, "adapt" if ours and moved else "put_back"
