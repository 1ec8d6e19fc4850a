"""Train a policy by behaviour cloning."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, cast

from pes_calibration.drift.history import camera_moves
from pes_models.anchors.anchor_set import read_anchors
from pes_models.config.backbones import BACKBONES, DEFAULT_BACKBONE, BackboneName
from pes_models.config.methods import with_method
from pes_models.config.presets import find_preset
from pes_models.dataset.folder import open_dataset
from pes_models.errors import InputError, require_choice
from pes_models.files.output import Output
from pes_models.files.output_kinds import POLICY
from pes_models.progress import Progress, silent


def train(
    dataset: str | Path,
    anchors: str | Path,
    out: str | Path,
    *,
    cameras: Sequence[str] | None = None,
    preset: str = "default",
    method: str = "pes",
    decoder: str = "mlp",
    steps: int | None = None,
    skip_pauses: bool | None = None,
    shift: bool | None = None,
    solo: bool | None = None,
    keep_failed: bool = False,
    backbone: str = DEFAULT_BACKBONE,
    weights: str | Path | None = None,
    augment: Sequence[str] = (),
    overlays: str | Path | None = None,
    live_batch_norm: bool = False,
    seed: int = 0,
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Train with one slot for each of `cameras`. The same call after a kill resumes.

    `skip_pauses`, `shift` and `solo` are the preset's unless they are given. `left_out` counts
    the episodes that were not learnt from, by their flaw. `camera_moves` lists where a camera
    moved within the dataset.
    """
    recipe = with_method(find_preset(preset), method)
    recipe = replace(
        recipe,
        skip_pauses=recipe.skip_pauses if skip_pauses is None else skip_pauses,
        shifted=recipe.shifted if shift is None else shift,
        solo_weight=recipe.solo_weight if solo is None else float(solo),
        backbone=cast(BackboneName, require_choice("backbone", backbone, BACKBONES)),
        weights=str(weights) if weights else None,
        augment=tuple(dict.fromkeys(augment)),
        overlays=str(overlays) if overlays else None,
        live_batch_norm=live_batch_norm,
    )
    options = {"--shift": shift, "--weights": weights, "--live-batch-norm": live_batch_norm}
    for name, given in options.items():
        if given and recipe.trunk != "frozen":
            raise InputError(
                f"{name} needs a frozen trunk, which --preset {preset} lacks. Drop one."
            )
    with Output(out, POLICY, force, [dataset, anchors, weights, overlays]).writing() as temporary:
        demonstrations, anchor_set = open_dataset(Path(dataset)), read_anchors(Path(anchors))
        # Imported last, so that a mistake is refused without the wait for torch.
        from pes_models.train.loop import train_policy

        result = train_policy(
            demonstrations,
            anchor_set,
            temporary,
            recipe,
            cameras=cameras,
            decoder=decoder,
            steps=steps,
            seed=seed,
            keep_failed=keep_failed,
            progress=progress,
        )
    figures = {name: value for name, value in vars(result).items() if name != "manifest"}
    cameras = list(result.manifest.setup.camera_names)
    moves = camera_moves(demonstrations.episodes, cameras)
    return {
        "path": str(out),
        "id": result.manifest.id,
        "cameras": cameras,
        **figures,
        "camera_moves": [*map(asdict, moves)],
    }
