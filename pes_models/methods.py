"""Perception Stitching, and the five methods that its paper compares it with."""

from dataclasses import replace
from typing import Any

from pes_models.errors import require_choice
from pes_models.presets import Preset

METHODS: dict[str, dict[str, Any]] = {
    "pes": {},
    "plain-modular": {"interface": "absolute", "embedding": None, "disentanglement": 0.0},
    "linear-sum": {"interface": "linear_sum", "disentanglement": 0.0},
    "non-linear-sum": {"interface": "non_linear_sum", "disentanglement": 0.0},
    "no-disentanglement": {"disentanglement": 0.0},
    "l1-l2": {"embedding_penalty": 0.001},
}


def with_method(preset: Preset, name: str) -> Preset:
    """`preset` with that method's interface and extra losses, and nothing else changed."""
    return replace(preset, method=name, **METHODS[require_choice("method", name, METHODS)])
