"""Measure a camera's focal length, principal point and distortion."""

from functools import partial
from pathlib import Path
from typing import Any

from perception_stitching.operations.board_source import board_source
from pes_calibration.board.detection import BoardFinder
from pes_calibration.board.lens_fit import fit_lens
from pes_calibration.board.pattern import DEFAULT_BOARD, parse_board
from pes_calibration.intrinsics import COEFFICIENTS, intrinsics_yaml
from pes_models.errors import require_choice
from pes_models.files.output import Output
from pes_models.files.output_kinds import INTRINSICS
from pes_models.progress import Progress, silent


def calibrate_intrinsics(
    out: str | Path,
    *,
    folder: str | Path | None = None,
    rig: str | Path | None = None,
    camera: str | None = None,
    topic: str | None = None,
    board: str = DEFAULT_BOARD,
    model: str = "plumb_bob",
    views: int = 20,
    save: str | Path | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write ROS CameraInfo YAML, from a folder of images, a rig's camera or an image topic."""
    fit_model = partial(fit_lens, model=require_choice("model", model, COEFFICIENTS))
    source = board_source(folder, rig, camera, topic)
    output = Output(out, INTRINSICS, force, [folder, save, rig])
    kept = source.saved_views(out, views, save, force)
    finder = BoardFinder(parse_board(board), any_part=True)
    fit, missed = source.solve(finder, fit_model, progress, arm=False, count=views, save=kept)
    lens, name = fit.lens, source.camera.ros_name if source.camera else "camera"
    output.write(intrinsics_yaml(lens, name))
    return {
        "path": str(out),
        "width": lens.width,
        "height": lens.height,
        "model": lens.model,
        "focal_px": lens.matrix.diagonal()[:2].tolist(),
        "principal_point_px": lens.matrix[:2, 2].tolist(),
        "distortion": lens.distortion.tolist(),
        "focal_error": fit.focal_error,
        "error_px": fit.error_px,
        "views": len(fit.views),
        "without_board": missed,
        "outliers": fit.outliers,
        "warnings": fit.warnings,
    }
