"""Train a policy by behaviour cloning."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pes_calibration.drift.history import camera_moves
from pes_calibration.restore.stored_snapshot import for_slot
from pes_models.anchors.anchor_set import read_anchors
from pes_models.config.training import TrainingConfig
from pes_models.dataset.folder import open_dataset
from pes_models.dataset.reframing import joined
from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.files.output_kinds import POLICY
from pes_models.progress import Progress, silent

_STORED = ("manifest", "curves")


def train(
    dataset: str | Path | Sequence[str | Path],
    anchors: str | Path,
    out: str | Path,
    config: TrainingConfig | None = None,
    *,
    force: bool = False,
    progress: Progress = silent,
    on_curve: Callable[[dict[str, Any]], None] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Train a policy, and return its figures. The same call after a kill resumes.

    `dataset` may be several, such as demonstrations and the trials that hold corrections.
    `options` are the fields of `TrainingConfig`, such as `seed=1`, and override those of `config`.
    In the result, `left_out` counts the episodes that were not learnt from, by reason, and
    `camera_moves` lists where a camera moved within the dataset. `on_curve` gets the `steps`, and
    the `loss` and `validation_error` so far, as (step, value) points.
    """
    config = replace(config or TrainingConfig(), **options)
    if not (paths := [dataset] if isinstance(dataset, str | Path) else dataset):
        raise InputError("No dataset was named. Name the one to learn from.")
    inputs = [*paths, anchors, config.weights, config.overlays]
    with Output(out, POLICY, force, inputs).writing() as temporary:
        datasets = [open_dataset(Path(path)) for path in paths]
        demonstrations = joined(datasets, config.crop, config.size)
        anchor_set = read_anchors(Path(anchors))
        # Imported last, so that a mistake is refused without the wait for torch.
        from perception_stitching.reports.curve_plot import store_curves
        from pes_models.train.loop import train_policy

        result = train_policy(
            demonstrations,
            anchor_set,
            temporary,
            config,
            snapshot_of=for_slot,
            progress=progress,
            on_curve=on_curve,
        )
        store_curves(result.curves, temporary)
    figures = {name: value for name, value in vars(result).items() if name not in _STORED}
    cameras = list(result.manifest.setup.camera_names)
    # Another crop would look like a move.
    alike = [one for one in demonstrations.episodes if one.setup == demonstrations.setup]
    moves = camera_moves(alike, cameras)
    return {
        "path": str(out),
        "id": result.manifest.id,
        "cameras": cameras,
        **figures,
        "camera_moves": [*map(asdict, moves)],
    }
