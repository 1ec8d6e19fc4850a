"""The options of one training run, from the command line or the Python API to the loop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pes_models.config.backbones import BACKBONES
from pes_models.config.decoder_kinds import DECODER_KINDS
from pes_models.config.methods import with_method
from pes_models.config.presets import FINE_TUNING_RATE, Preset, find_preset
from pes_models.dataset.reframing import Crops
from pes_models.errors import InputError, require_choice


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    """The options of `pes train`, which are also the keywords of `perception_stitching.train`.

    Attributes:
        cameras: The camera for each slot. By default, all of the dataset's.
        crop, size: What the policy sees of the full frames. By default, as it was recorded.
        preset: A preset, or its name.
        steps: By default, as many as the preset gives a dataset of this size.
        keep_failed: Whether episodes that are marked as failed are learnt from too.
        device: `cpu`, `cuda` or `cuda:N`. `auto` takes a GPU that PyTorch can use.
        method, and all below it: Changes to the preset. None keeps the preset's own value.
        shift, solo: Whether to use random translations, and the loss on each slot alone.
        fine_tune: Whether the pretrained trunk learns too.
    """

    cameras: Sequence[str] | None = None
    crop: Crops | None = None
    size: int | None = None
    preset: str | Preset = "default"
    decoder: str = "mlp"
    steps: int | None = None
    seed: int = 0
    keep_failed: bool = False
    device: str = "auto"
    method: str | None = None
    skip_pauses: bool | None = None
    shift: bool | None = None
    solo: bool | None = None
    backbone: str | None = None
    weights: str | Path | None = None
    augment: Sequence[str] | None = None
    overlays: str | Path | None = None
    live_batch_norm: bool | None = None
    fine_tune: bool | None = None
    chunk_steps: int | None = None
    executed_steps: int | None = None

    def __post_init__(self) -> None:
        preset = self._named_preset()
        require_choice("decoder", self.decoder, DECODER_KINDS)
        if self.steps is not None and self.steps < 1:
            raise InputError(f"Training needs at least 1 step, not {self.steps}. Raise --steps.")
        for name in ("chunk_steps", "executed_steps"):
            if getattr(self, name) is not None and not DECODER_KINDS[self.decoder].chunked:
                raise InputError(f"--{name.replace('_', '-')} needs --decoder chunk. Add that.")
        for name in ("shift", "weights", "live_batch_norm", "fine_tune"):
            if getattr(self, name) and preset.trunk != "frozen":
                raise InputError(
                    f"--{name.replace('_', '-')} needs a frozen trunk, which --preset "
                    f"{preset.name} lacks. Drop one."
                )
        require_choice("backbone", self.resolved_preset().backbone, BACKBONES)

    def _named_preset(self) -> Preset:
        return find_preset(self.preset) if isinstance(self.preset, str) else self.preset

    def resolved_preset(self) -> Preset:
        """The preset, with the changes that these options make to it."""
        preset = self._named_preset()
        if self.method is not None:
            preset = with_method(preset, self.method)
        changes: dict[str, Any] = {
            "skip_pauses": self.skip_pauses,
            "shifted": self.shift,
            "solo_weight": None if self.solo is None else float(self.solo),
            "backbone": self.backbone,
            "weights": str(self.weights) if self.weights else None,
            "augment": None if self.augment is None else tuple(dict.fromkeys(self.augment)),
            "overlays": str(self.overlays) if self.overlays else None,
            "live_batch_norm": self.live_batch_norm,
            "trunk_rate": None if self.fine_tune is None else self.fine_tune * FINE_TUNING_RATE,
            "chunk_steps": self.chunk_steps,
            "executed_steps": self.executed_steps,
        }
        return replace(preset, **{name: one for name, one in changes.items() if one is not None})
