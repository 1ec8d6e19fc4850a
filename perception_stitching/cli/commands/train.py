import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from perception_stitching.cli.dataset_options import Crop, Size, crops
from perception_stitching.cli.options import Force, Json, Seed, comma_list
from perception_stitching.cli.output import show, working
from perception_stitching.cli.trunk_options import (
    Backbone,
    Device,
    Overlays,
    Weights,
    augmentation_list,
)
from pes_models.config.backbones import DEFAULT_BACKBONE
from pes_models.config.decoder_kinds import (
    DECODER_KINDS,
    DEFAULT_CHUNK_STEPS,
    DEFAULT_EXECUTED_STEPS,
)

_BY_PRESET = "on, but not with --preset paper"


def command(
    dataset: Annotated[
        list[Path],
        typer.Argument(help="Demonstrations or a replay of them, and any trials with corrections."),
    ],
    anchors: Annotated[Path, typer.Option(help="The file from `pes anchors`.")],
    out: Annotated[Path, typer.Option(help="The policy folder to write.")],
    cameras: Annotated[
        str | None, typer.Option(help="The cameras to use, in slot order: A,B. Default: all.")
    ] = None,
    crop: Crop = None,
    size: Size = None,
    preset: Annotated[
        str, typer.Option(help="default (a frozen trunk), or paper (which wants a GPU).")
    ] = "default",
    method: Annotated[
        str,
        typer.Option(
            help="pes, or a rival to compare it with: plain-modular, linear-sum, non-linear-sum, "
            "no-disentanglement or l1-l2."
        ),
    ] = "pes",
    decoder: Annotated[str, typer.Option(help=f"One of {', '.join(DECODER_KINDS)}.")] = "mlp",
    chunk_steps: Annotated[
        int | None,
        typer.Option(
            help="The steps that the chunk decoder predicts.", show_default=str(DEFAULT_CHUNK_STEPS)
        ),
    ] = None,
    executed_steps: Annotated[
        int | None,
        typer.Option(
            help="How many of them it executes before it predicts again.",
            show_default=str(DEFAULT_EXECUTED_STEPS),
        ),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(help="Training steps. Default: by the dataset's size.")
    ] = None,
    skip_pauses: Annotated[
        bool | None,
        typer.Option(
            "--skip-pauses/--keep-pauses",
            help="Leave out pauses, but not waits for the gripper.",
            show_default=_BY_PRESET,
        ),
    ] = None,
    shift: Annotated[
        bool | None,
        typer.Option(
            help="Translate each frame at random, for finer keypoints.", show_default=_BY_PRESET
        ),
    ] = None,
    solo: Annotated[
        bool | None,
        typer.Option(
            help="Make each camera learn the whole task, for stitching.", show_default=_BY_PRESET
        ),
    ] = None,
    keep_failed: Annotated[
        bool, typer.Option("--keep-failed", help="Also learn from episodes marked as failed.")
    ] = False,
    backbone: Backbone = DEFAULT_BACKBONE,
    weights: Weights = None,
    fine_tune: Annotated[
        bool, typer.Option("--fine-tune", help="End the keypoints' training by tuning the trunk.")
    ] = False,
    augment: Annotated[
        str | None,
        typer.Option(
            help="Appearance augmentations: any of scene,overlay,conv, or none.",
            show_default="scene, but not with --preset paper",
        ),
    ] = None,
    overlays: Overlays = None,
    live_batch_norm: Annotated[
        bool, typer.Option(help="Normalise each frame by its own statistics, on the robot too.")
    ] = False,
    device: Device = "auto",
    seed: Seed = 0,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train a policy by behaviour cloning, on a GPU if there is one.

    If it is interrupted, the same command goes on from the last checkpoint. The policy's folder
    gets the curves of loss and validation error, as training_curves.json and .png.

    Example: pes train demos --anchors anchors.json --out policy1
    """
    from perception_stitching.operations.train import train
    from pes_calibration.drift.history import CameraMove, describe_moves
    from pes_models.config.training import TrainingConfig
    from pes_models.dataset.exclusion import EXCLUSION_REASONS

    config = TrainingConfig(
        cameras=None if cameras is None else comma_list(cameras),
        crop=crops(crop),
        size=size,
        preset=preset,
        method=method,
        decoder=decoder,
        chunk_steps=chunk_steps,
        executed_steps=executed_steps,
        steps=steps,
        skip_pauses=skip_pauses,
        shift=shift,
        solo=solo,
        keep_failed=keep_failed,
        backbone=backbone,
        weights=weights,
        fine_tune=fine_tune,
        augment=None if augment is None else augmentation_list(augment),
        overlays=overlays,
        live_batch_norm=live_batch_norm,
        device=device,
        seed=seed,
    )
    with working() as progress:
        report = train(
            dataset, anchors, out, config, force=force, progress=progress, on_curve=_tell
        )
    text = "Wrote {path} after {steps} steps on {episodes} episodes. Loss: {loss:.3f}."
    if report["held_out_episodes"]:
        text += " Action error on {held_out_episodes} held-out episodes: {action_error:.4f}."
    lines = [text.format(**report)]
    if corrections := report["correction_frames"]:
        lines.append(f"Of the assisted trials, it learnt only the operator's {corrections} steps.")
    if left_out := report["left_out"]:
        counts = ", ".join(f"{count} {EXCLUSION_REASONS[why]}" for why, count in left_out.items())
        lines.append(f"Episodes left out: {counts}.")
    if moves := [CameraMove(**move) for move in report["camera_moves"]]:
        lines += describe_moves(moves)
        lines.append("The policy has learnt from each of those views, with fewer episodes of each.")
    show(report, as_json, "\n".join(lines))


def _tell(curves: dict[str, Any]) -> None:
    """Print a line if the newest point is a validation error."""
    latest = zip(curves["loss"][-1:], curves["validation_error"][-1:], strict=False)
    for (loss_step, loss), (step, error) in latest:
        if step >= loss_step:
            print(f"Step {step}: loss {loss:.3f}, validation error {error:.4f}", file=sys.stderr)
