"""Finds the tool's pose among the column names of a LeRobot feature, where they leave no doubt."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pes_models.exchange.importer import ImportOptions

_AFFIXES = re.compile(r"^((ee|eef|tcp|tool|pose|position|pos)[._])+|\.pos$")
_JOINT = re.compile(r"joint|shoulder|elbow")
_ROTATIONS = (
    ("xyzw", ("qx", "qy", "qz", "qw")),
    ("xyzw", ("quat_x", "quat_y", "quat_z", "quat_w")),
    ("xyzw", ("rx", "ry", "rz", "rw")),
    ("rpy", ("roll", "pitch", "yaw")),
    ("rotvec", ("wx", "wy", "wz")),
    ("rotvec", ("axis_angle1", "axis_angle2", "axis_angle3")),
    *(
        ("rot6d", tuple(f"{stem}{index}" for index in range(first, first + 6)))
        for stem in ("rot6d_", "rot6d", "rot_6d_", "rotation_6d_", "r6d_")
        for first in (0, 1)
    ),
    # Some tools mean a rotation vector by these, and others Euler angles.
    (None, ("rx", "ry", "rz")),
)


def column_names(names: Any, width: int) -> list[str]:
    """A feature's column names, or none unless each column has one.

    A feature's `names` are a list, or a list under one key.
    """
    if isinstance(names, dict) and len(names) == 1:
        (names,) = names.values()
    return list(map(str, names)) if isinstance(names, list) and len(names) == width else []


def gripper_column(names: Sequence[str]) -> int | None:
    """The index of the one column that is named as the gripper's."""
    found = [index for index, name in enumerate(names) if "gripper" in name.lower()]
    return found[0] if len(found) == 1 else None


def names_joints(names: Sequence[str]) -> bool:
    """Whether these are the names of an arm's joints."""
    return sum(bool(_JOINT.search(name.lower())) for name in names) > 2


def named_state(features: Mapping[str, Sequence[str]]) -> ImportOptions:
    """`state` and `rotation`, as far as the column names of these features settle them."""
    columns = [f"{key}[{index}]" for key, names in features.items() for index in range(len(names))]
    plain = [_AFFIXES.sub("", name.lower()) for names in features.values() for name in names]
    grip = [index for index, name in enumerate(plain) if "gripper" in name]
    for rotation, parts in _ROTATIONS:
        wanted = ("x", "y", "z", *parts)
        if all(plain.count(name) == 1 for name in wanted) and len(grip) in (1, 2):
            order = [*map(plain.index, wanted), *grip]
            # The file's own order is kept, since its absolute actions will have it too.
            scalar_first = rotation == "xyzw" and order[6] < order[3]
            if scalar_first:
                order.insert(3, order.pop(6))
            state = [columns[index] for index in order]
            return ImportOptions(state=state, rotation="wxyz" if scalar_first else rotation)
    return ImportOptions()


def named_rotation(names: Sequence[str]) -> str | None:
    """The form of an action whose columns are named as a position and then a rotation."""
    command = [name for name in names if "gripper" not in name.lower()]
    found = named_state({"": [*command, "gripper"]})
    in_order = found.state == [f"[{index}]" for index in range(len(command) + 1)]
    return found.rotation if in_order else None
