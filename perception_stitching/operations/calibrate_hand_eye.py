"""Measure where a camera is, on the tool or beside the robot."""

from functools import partial
from pathlib import Path
from typing import Any

import yaml

from perception_stitching.operations.board_source import BoardSource, board_source, open_feed
from pes_calibration.board.detection import BoardFinder
from pes_calibration.board.hand_eye import MOUNTS, fit_hand_eye
from pes_calibration.board.pattern import DEFAULT_BOARD, parse_board
from pes_calibration.calibration_file import file_and_camera
from pes_calibration.intrinsics import Intrinsics, read_intrinsics
from pes_models.errors import InputError, require_choice
from pes_models.files.output import Output
from pes_models.files.output_kinds import HAND_EYE
from pes_models.progress import Progress, silent
from pes_ros.rig.arm import Arm

FORMAT_VERSION = 1


def calibrate_hand_eye(
    out: str | Path,
    *,
    mount: str,
    folder: str | Path | None = None,
    rig: str | Path | None = None,
    camera: str | None = None,
    intrinsics: str | Path | None = None,
    board: str = DEFAULT_BOARD,
    views: int = 15,
    save: str | Path | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write the optical frame's pose: in the tool frame (`wrist`) or the base frame (`fixed`).

    It reads a folder of images with `poses.yaml`, or watches a rig. It never moves the arm.
    """
    require_choice("mount", mount, MOUNTS)
    parsed = parse_board(board)
    parsed.require_oriented()
    source = board_source(folder, rig, camera)
    intrinsics = intrinsics or (source.camera.intrinsics if source.camera else None)
    lens_file = file_and_camera(intrinsics)[0] if intrinsics else None
    output = Output(out, HAND_EYE, force, [folder, save, rig, lens_file])
    kept = source.saved_views(out, views, save, force)
    topic = source.camera.topic if source.camera else None
    lens = read_intrinsics(intrinsics, topic) if intrinsics else _published_lens(source)
    fit_mount = partial(fit_hand_eye, lens=lens, board=parsed, mount=mount)
    fit, missed = source.solve(
        BoardFinder(parsed, lens), fit_mount, progress, arm=True, count=views, save=kept
    )
    base_frame = (source.rig.arm if source.rig else Arm()).base_frame
    result = {
        "mount": mount,
        "parent_frame": "tool" if mount == "wrist" else base_frame,
        "position_m": fit.parent_from_camera.position.round(5).tolist(),
        "quaternion_xyzw": fit.parent_from_camera.quaternion.round(6).tolist(),
        "position_error_m": round(fit.position_error_m, 5),
        "rotation_error_deg": round(fit.rotation_error_deg, 3),
        "error_px": round(fit.error_px, 2),
        "views": len(fit.views),
    }
    content = {"format_version": FORMAT_VERSION} | result
    output.write(yaml.safe_dump(content, sort_keys=False, default_flow_style=None))
    notes = {"without_board": missed, "outliers": fit.outliers, "warnings": fit.warnings}
    return {"path": str(out)} | result | notes


def _published_lens(source: BoardSource) -> Intrinsics:
    if source.folder or not source.camera:
        raise InputError("Pass --intrinsics, a file that `pes calibrate intrinsics` writes.")
    with open_feed(source.rig) as feed:
        return feed.lens(source.camera)
