"""Train an agent by reinforcement learning."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, cast, get_args

from pes_models.config.backbones import BACKBONES, DEFAULT_BACKBONE, BackboneName
from pes_models.errors import InputError, require_choice
from pes_models.progress import Progress, silent
from pes_models.rl.manifest import CURVE_FILE
from pes_models.rl.settings import EncoderName, EnvironmentConfig, NetworkConfig, RunConfig
from pes_sim.rl.environments import open_environment
from pes_sim.rl.tasks import find_task, preset_for


def rl_train(
    out: str | Path,
    *,
    task: str = "cartpole-swingup",
    preset: str = "cpu",
    steps: int | None = None,
    repeat: int | None = None,
    encoder: str = "pieg",
    backbone: str = DEFAULT_BACKBONE,
    weights: str | Path | None = None,
    layer: int | None = None,
    finetune: bool = False,
    augment: Sequence[str] | None = None,
    overlays: str | Path | None = None,
    device: str = "auto",
    seed: int = 0,
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Train an agent for `steps` actions, each held for `repeat` steps of the environment.

    The same call goes on after a kill, or trains further with more `steps`. `mean_return` is that
    of the last training episodes, with exploration noise, and None if none has ended.
    """
    for name, count in (("--steps", steps), ("--repeat", repeat)):
        if count is not None and count < 1:
            raise InputError(f"{name} is {count}. Ask for at least 1.")
    repeat = repeat or find_task(task).repeat_under(preset)
    chosen = preset_for(preset, task, repeat)
    if finetune or encoder != "pieg":
        chosen = chosen.taught_by_critic()
    recipe = replace(
        chosen.recipe,
        augment=chosen.recipe.augment if augment is None else tuple(dict.fromkeys(augment)),
        overlays=str(overlays) if overlays else None,
        weights=str(weights) if weights else None,
    )
    network = _network(chosen.network, encoder, backbone, layer, finetune, bool(weights))
    scene = EnvironmentConfig(task, repeat, chosen.image_size, chosen.render_quality)
    with closing(open_environment(scene)) as environment:
        from pes_models.rl.train import train_agent

        run = RunConfig(scene, network, recipe, seed)
        manifest, resumed_at_step = train_agent(
            environment, run, steps or chosen.steps, Path(out), force, progress, device
        )
    curve = str(Path(out) / CURVE_FILE)
    return {
        "path": str(out),
        **manifest.summary(),
        "resumed_at_step": resumed_at_step,
        "curve": curve,
    }


def _network(
    network: NetworkConfig,
    encoder: str,
    backbone: str,
    layer: int | None,
    finetune: bool,
    weights: bool,
) -> NetworkConfig:
    require_choice("encoder", encoder, get_args(EncoderName))
    require_choice("backbone", backbone, BACKBONES)
    if layer is not None and not 1 <= layer <= 4:
        raise InputError(f"A ResNet has no layer {layer}. Choose --layer from 1 to 4.")
    if encoder == "drq" and (layer or finetune or weights or backbone != DEFAULT_BACKBONE):
        raise InputError(
            "--encoder drq has no pretrained trunk. Drop --backbone, --weights, --layer and "
            "--finetune."
        )
    return replace(
        network,
        encoder=cast(EncoderName, encoder),
        backbone=cast(BackboneName, backbone),
        layer=layer or (4 if encoder == "rrl" else network.layer),
        finetune=finetune,
    )
