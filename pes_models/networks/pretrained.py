"""Gives a trunk pretrained weights, from a Hugging Face model or a local file."""

import os
import re
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from pes_models.config.backbones import BACKBONES, DEFAULT_BACKBONE
from pes_models.errors import InputError
from pes_models.files.lfs import require_fetched
from pes_models.networks.trunk import Trunk

WEIGHTS_VARIABLE = "PES_TRUNK_WEIGHTS"
FILE_NAMES = ("model.safetensors", "open_clip_model.safetensors", "pytorch_model.bin", "model.pt")
_HUB_NAME = re.compile(r"\w[\w-]*/\w[\w.-]*")
_FILE_SUFFIXES = (".safetensors", ".bin", ".pt", ".pth", ".tar")
# Applied in order. They bring MoCo's, R3M's, CLIP's and timm's CLIP's names to the trunk's.
_RENAMES = (
    (r"^(module\.)?(encoder_q\.|convnet\.|visual\.)?", ""),
    (r"^stem\.conv(\d)\.(conv|bn)", r"\2\1"),
    (r"conv(\d)_(?:1x1|kxk)\.(conv|bn)", r"\2\1"),
    (r"shortcut\.conv\.conv", "downsample.0"),
    (r"shortcut\.conv\.bn", "downsample.1"),
)


def load_pretrained(trunk: Trunk, weights: str | None = None) -> None:
    """Load weights from a file, a folder or a hub name. By default, the backbone's hub model."""
    usual = BACKBONES[trunk.backbone].weights
    if weights is None and trunk.backbone == DEFAULT_BACKBONE:
        weights = os.environ.get(WEIGHTS_VARIABLE)
    path = _find(weights or usual)
    found = {_renamed(name): values for name, values in _read(path).items()}
    if not _fits(trunk, found):
        others = [name for name in BACKBONES if _fits(Trunk(True, name, trunk.stages), found)]
        remedy = f"Pass --backbone {others[0]}." if others else f"Use weights like {usual}."
        raise InputError(f"{path} does not hold {trunk.backbone} weights. {remedy}")
    trunk.load_state_dict({name: found[name] for name in _shapes(trunk)}, strict=False)


def _shapes(trunk: Trunk) -> dict[str, torch.Size]:
    stored = trunk.state_dict().items()
    return {name: values.shape for name, values in stored if "." in name and values.ndim}


def _fits(trunk: Trunk, found: dict[str, Tensor]) -> bool:
    """Spare blocks count against it: ResNet-34 holds every name that ResNet-18 has."""
    wanted = _shapes(trunk)
    layers = tuple(f"layer{stage + 1}." for stage in range(trunk.stages))
    return wanted == {
        name: values.shape
        for name, values in found.items()
        if values.ndim and (name in wanted or name.startswith(layers))
    }


def _renamed(name: str) -> str:
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return re.sub(r"^stages\.(\d)", lambda stage: f"layer{int(stage[1]) + 1}", name)


def _read(path: Path) -> dict[str, Tensor]:
    require_fetched(path)
    # Earlier releases of torch can be made to run a file's code, even with `weights_only`.
    if path.suffix != ".safetensors" and torch.__version__ < "2.6":
        raise InputError(f"Reading {path} safely needs torch 2.6. Upgrade it, or use safetensors.")
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        content = torch.load(path, map_location="cpu", weights_only=True)
        content = content.get("state_dict", content.get("r3m", content))
        return {str(name): one for name, one in content.items() if isinstance(one, Tensor)}
    except Exception as error:  # Which error a damaged file gives depends on the damage.
        raise InputError(
            f"{path} is damaged, or holds more than tensors ({type(error).__name__}). "
            "Download it again, or save its state dict as safetensors."
        ) from error


def _find(weights: str) -> Path:
    path = Path(weights).expanduser()
    if path.is_file():
        return path
    if inside := [path / name for name in FILE_NAMES if (path / name).is_file()]:
        return inside[0]
    if not path.exists() and _HUB_NAME.fullmatch(weights) and path.suffix not in _FILE_SUFFIXES:
        return _download(weights)
    raise InputError(
        f"There are no weights at {weights}. Name a file, a folder with {FILE_NAMES[0]}, or a "
        f"Hugging Face model such as {BACKBONES[DEFAULT_BACKBONE].weights}."
    )


def _download(model: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    for name in FILE_NAMES:
        if isinstance(cached := try_to_load_from_cache(model, name), str):
            return Path(cached)
    errors = []
    for name in FILE_NAMES:
        try:
            return Path(hf_hub_download(model, name))
        except Exception as error:  # The client's errors share no base class.
            errors.append(error)
            if getattr(getattr(error, "response", None), "status_code", None) != 404:
                break
    raise InputError(
        f"Could not download {model} from Hugging Face ({errors[0]}). Connect this machine once, "
        f"or name a copy with --weights. {WEIGHTS_VARIABLE} names one for the default backbone."
    ) from errors[0]
