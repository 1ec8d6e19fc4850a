"""Train a policy by behaviour cloning."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pes_models.anchors import read_anchors
from pes_models.dataset import open_dataset
from pes_models.errors import InputError
from pes_models.manifest import DECODER_FILE
from pes_models.methods import with_method
from pes_models.presets import find_preset
from pes_models.progress import Progress, silent
from pes_models.storage import atomic_output, require_apart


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
    skip_pauses: bool = False,
    shift: bool = False,
    solo: bool = False,
    seed: int = 0,
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Train with one slot for each of `cameras`. The same call after a kill resumes."""
    recipe = with_method(find_preset(preset), method)
    recipe = replace(recipe, shifted=shift, solo_weight=float(solo))
    if shift and recipe.trunk != "frozen":
        raise InputError(f"--shift needs a frozen trunk, which --preset {preset} lacks. Drop one.")
    require_apart(Path(out), Path(dataset), Path(anchors))
    with atomic_output(Path(out), force, marker=DECODER_FILE) as temporary:
        demonstrations, anchor_set = open_dataset(Path(dataset)), read_anchors(Path(anchors))
        # Imported last, so that a mistake is refused without the wait for torch.
        from pes_models.train import train_policy

        result = train_policy(
            demonstrations,
            anchor_set,
            temporary,
            recipe,
            cameras=cameras,
            decoder=decoder,
            steps=steps,
            seed=seed,
            skip_pauses=skip_pauses,
            progress=progress,
        )
    figures = {name: value for name, value in vars(result).items() if name != "manifest"}
    cameras = list(result.manifest.setup.camera_names)
    return {"path": str(out), "id": result.manifest.id, "cameras": cameras, **figures}
