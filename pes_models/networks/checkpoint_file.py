"""A training run's checkpoint in the cache. Training never depends on being able to store it."""

import logging
from contextlib import suppress
from functools import cache
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from pes_models.files.staging import WriteError, replace_file


def read_checkpoint(path: Path) -> dict[str, Tensor] | None:
    """The stored state, or None if it is missing, unreadable or damaged."""
    try:
        return safetensors.torch.load_file(path)
    except (OSError, SafetensorError):
        return None


def write_checkpoint(state: dict[str, Tensor], path: Path) -> None:
    try:
        replace_file(path, safetensors.torch.save(state))
    except WriteError as error:
        # A run has several files, and one warning serves for all.
        warn_unsaved(str(error).replace(str(path), f"in {path.parent}"))


def drop_checkpoint(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


@cache
def warn_unsaved(problem: str) -> None:
    """Warn of a checkpoint that was not stored, once. Every later one is still tried."""
    logging.getLogger(__name__).warning("Training goes on without a new checkpoint. %s", problem)
