"""Decides whether a camera has moved between two snapshots, and finds where it went."""

from collections.abc import Mapping

from pes_calibration.intrinsics import same_lens
from pes_calibration.restore.depth_locator import DepthLocator
from pes_calibration.restore.location import Location, Unsure
from pes_calibration.restore.registration.rigid import apart, from_pose
from pes_calibration.restore.snapshot import CameraSnapshot, Snapshot
from pes_calibration.restore.unmoved import share_of_edges_kept
from pes_calibration.restore.warp.fit import fit_warp

_SAME_TOOL_POSE = (0.005, 1.0)
"""Metres and degrees."""
_SAME_GRIPPER_WIDTH_M = 0.001
_MIN_WRIST_EDGES_KEPT = 0.2


def locate_camera(old: Snapshot, new: Snapshot, pairs: Mapping[str, str], name: str) -> Location:
    """Where the old snapshot's camera `name` is now. `pairs` gives each old camera's new name.

    A wrist camera is never restored. For it, the method None says only that no move was evident.

    Raises:
        Unsure: If no pose can be vouched for.
    """
    before, after = old.cameras[name], new.cameras[pairs[name]]
    arm_offset = _arm_offset(old, new)
    if before.on_wrist or after.on_wrist:
        comparable = not arm_offset and _same_grip(old, new)
        if not same_lens(before.lens, after.lens) or (comparable and _fingers_moved(before, after)):
            raise Unsure("its view has changed, and a wrist camera's view cannot be restored")
        return Location(None)
    if before.depth_mm is None or after.depth_mm is None:
        return fit_warp(before, after)
    try:
        return DepthLocator(old, new, pairs, name, arm_moved=bool(arm_offset)).location()
    except Unsure as doubt:
        if not arm_offset:
            raise
        raise Unsure(
            f"{doubt}, perhaps because the arm is {arm_offset} from its pose in the old snapshot"
        ) from None


def _arm_offset(old: Snapshot, new: Snapshot) -> str | None:
    """In words, if the tool is known to be somewhere else."""
    if old.tool_pose is None or new.tool_pose is None:
        return None
    distance_m, angle_deg = apart(from_pose(old.tool_pose), from_pose(new.tool_pose))
    if distance_m < _SAME_TOOL_POSE[0] and angle_deg < _SAME_TOOL_POSE[1]:
        return None
    return f"{100 * distance_m:.1f} cm and {angle_deg:.1f} degrees"


def _same_grip(old: Snapshot, new: Snapshot) -> bool:
    if old.gripper_width_m is None or new.gripper_width_m is None:
        return False
    return abs(old.gripper_width_m - new.gripper_width_m) < _SAME_GRIPPER_WIDTH_M


def _fingers_moved(before: CameraSnapshot, after: CameraSnapshot) -> bool:
    """Whether not even the fingers are where they were in the picture."""
    kept = share_of_edges_kept(before.color, after.color)
    return kept is not None and kept < _MIN_WRIST_EDGES_KEPT
