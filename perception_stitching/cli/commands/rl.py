import warnings
from pathlib import Path
from typing import Annotated

import typer

from perception_stitching.cli.options import Force, Json, Seed
from perception_stitching.cli.output import show, working
from perception_stitching.cli.trunk_options import (
    Backbone,
    Device,
    Overlays,
    Weights,
    augmentation_list,
)
from pes_models.config.backbones import DEFAULT_BACKBONE
from pes_models.errors import InputError

command = typer.Typer(
    help="Reinforcement learning from pixels, with PIE-G.\n\nExample: pes rl train --out agent",
    no_args_is_help=True,
)


@command.command()
def train(
    out: Annotated[Path, typer.Option(help="The agent folder to write.")],
    task: Annotated[
        str, typer.Option(help="Such as walker-walk, reach-duplo, drawer-open or gym:ID.")
    ] = "cartpole-swingup",
    preset: Annotated[str, typer.Option(help="cpu, or paper (which wants a GPU).")] = "cpu",
    steps: Annotated[
        int | None, typer.Option(help="The agent's steps.", show_default="the preset's")
    ] = None,
    repeat: Annotated[
        int | None, typer.Option(help="Environment steps per action.", show_default="the task's")
    ] = None,
    encoder: Annotated[str, typer.Option(help="pieg, or a baseline: drq or rrl.")] = "pieg",
    backbone: Backbone = DEFAULT_BACKBONE,
    weights: Weights = None,
    layer: Annotated[
        int | None,
        typer.Option(help="Cut the trunk after it: 1 to 4.", show_default="the preset's; rrl: 4"),
    ] = None,
    finetune: Annotated[bool, typer.Option("--finetune", help="Train the trunk too.")] = False,
    augment: Annotated[
        str | None,
        typer.Option(
            help="backdrop, overlay, conv, several (A,B) or none.", show_default="the preset's"
        ),
    ] = None,
    overlays: Overlays = None,
    device: Device = "auto",
    seed: Seed = 0,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train an agent, on a GPU if there is one.

    The same command goes on after a kill, or trains further with more --steps.

    Example: pes rl train --task cartpole-swingup --preset cpu --out agent
    """
    from perception_stitching.operations.rl_train import rl_train

    with working() as progress:
        report = rl_train(
            out,
            task=task,
            preset=preset,
            steps=steps,
            repeat=repeat,
            encoder=encoder,
            backbone=backbone,
            weights=weights,
            layer=layer,
            finetune=finetune,
            augment=None if augment is None else augmentation_list(augment),
            overlays=overlays,
            device=device,
            seed=seed,
            force=force,
            progress=progress,
        )
    text = "Wrote {path} after {steps} steps ({environment_steps} of the environment)."
    if report["overlays"]:
        text += " Overlays: {overlays}."
    if report["mean_return"] is not None:
        text += " The last episodes' mean return, with noise: {mean_return:.1f}. See {curve}."
    show(report, as_json, text.format(**report))


@command.command("eval")
def evaluate(
    agent: Annotated[Path, typer.Argument(help="An agent folder.")],
    mode: Annotated[
        str, typer.Option(help="train, or a look of the task's, such as color_hard or video_hard.")
    ] = "train",
    episodes: Annotated[int, typer.Option(min=1, help="Each from a new start.")] = 20,
    backgrounds: Annotated[
        Path | None,
        typer.Option(help="A folder of videos or pictures.", show_default="generated ones"),
    ] = None,
    random: Annotated[bool, typer.Option("--random", help="A control: act at random.")] = False,
    video: Annotated[Path | None, typer.Option(help="Film the first five episodes (.mp4).")] = None,
    seed: Seed = 0,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Measure an agent's return, on starts that were not used in training.

    Example: pes rl eval agent --mode video_hard --episodes 20
    """
    from perception_stitching.operations.rl_evaluate import rl_evaluate
    from pes_models.files.video import VideoNotWritten

    with working() as progress, warnings.catch_warnings():
        warnings.simplefilter("ignore", VideoNotWritten)
        report = rl_evaluate(
            agent,
            mode=mode,
            episodes=episodes,
            backgrounds=backgrounds,
            random=random,
            video=video,
            seed=seed,
            force=force,
            progress=progress,
        )
    text = "{task} ({mode}" + ", backgrounds: {backgrounds}" * bool(report["backgrounds"])
    text += ", random actions" * random + "): mean return {mean_return:.1f} in {episodes} episodes"
    text += ", standard deviation {std_return:.1f}" * (episodes > 1)
    text += ", success {success_rate:.0%}" * (report["success_rate"] is not None)
    show(report, as_json, text.format(**report))
    if report["video_error"]:
        raise InputError(report["video_error"])
