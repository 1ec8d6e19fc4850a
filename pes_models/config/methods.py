"""Perception Stitching, and the five methods that its paper compares it with."""

from dataclasses import replace
from typing import Any

from pes_models.config.presets import Preset
from pes_models.errors import require_choice

_NOT_COSINE = {"disentanglement": 0.0, "landmark_weight": 0.0}
METHODS: dict[str, dict[str, Any]] = {
    "pes": {},
    "plain-modular": {"interface": "absolute", "embedding": None, **_NOT_COSINE},
    "linear-sum": {"interface": "linear_sum", **_NOT_COSINE},
    "non-linear-sum": {"interface": "non_linear_sum", **_NOT_COSINE},
    "no-disentanglement": {"disentanglement": 0.0},
    "l1-l2": {"embedding_penalty": 0.001},
}


def with_method(preset: Preset, name: str) -> Preset:
    """`preset` with that method's representation and extra losses, and nothing else changed."""
    return replace(preset, method=name, **METHODS[require_choice("method", name, METHODS)])
