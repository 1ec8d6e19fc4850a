"""From the poses that a hand-guided arm went through to the rig file's workspace and home."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.files.yaml_edit import with_sections
from pes_models.files.yaml_file import read_model
from pes_models.robot.geometry import Pose
from pes_ros.rig.editing import in_place, write_edit
from pes_ros.rig.schema import Rig
from pes_ros.rig.values import Home, Workspace

MIN_SIDE_M = 0.05
_DECIMALS = 4


def swept_box(poses: Sequence[Pose]) -> Workspace:
    """The smallest box that holds these poses."""
    positions = np.array([pose.position for pose in poses]).round(_DECIMALS)
    low, high = positions.min(axis=0), positions.max(axis=0)
    for axis, side_m in zip("xyz", high - low, strict=True):
        if side_m < MIN_SIDE_M:
            raise InputError(
                f"The tool moved only {side_m * 100:.1f} cm along {axis}. Guide it over at least "
                f"{MIN_SIDE_M * 100:.0f} cm on every axis."
            )
    return Workspace(min_m=low.tolist(), max_m=high.tolist())


def outermost(poses: Sequence[Pose]) -> list[Pose]:
    """The few of these poses that span the same box, and then the last."""
    positions = np.array([pose.position for pose in poses])
    return [poses[at] for at in (*positions.argmin(axis=0), *positions.argmax(axis=0), -1)]


def home_at(pose: Pose) -> Home:
    """A pose as the rig's `home`."""
    values = pose.as_array().round(_DECIMALS).tolist()
    return Home(position_m=values[:3], quaternion_xyzw=values[3:])


def write_taught(
    source: Path, workspace: Workspace, home: Home, output: Output | None = None
) -> None:
    """Edit `source`, or write the result to `output`."""
    output = output or in_place(source)
    intended = read_model(source, Rig).changed(workspace=workspace, home=home)
    sections = {"workspace": workspace.model_dump(exclude_defaults=True), "home": home.model_dump()}
    lines = with_sections(b"format_version: 1\n", sections).decode().partition("\n")[2]
    write_edit(source, output, lambda text: with_sections(text, sections), intended, lines)
