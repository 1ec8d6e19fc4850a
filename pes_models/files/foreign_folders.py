"""Recognises the folders of other people's policies, and says what to do with one."""

import shlex
from pathlib import Path

from pes_models.errors import InputError

DESCRIPTION_FILE = "policy.yaml"
SNAPSHOT_FOLDER = "snapshot"
WEIGHTS_FILE = "model.safetensors"
# A checkpoint's own folder, and the three above it that `lerobot-train` writes.
_CHECKPOINT_PLACES = (
    "",
    "pretrained_model",
    "last/pretrained_model",
    "checkpoints/last/pretrained_model",
)


def is_foreign(path: Path) -> bool:
    """Whether a folder describes a policy that this package did not train."""
    return (path / DESCRIPTION_FILE).is_file() and not (path / "manifest.json").exists()


def lerobot_checkpoint(path: Path) -> Path | None:
    """The folder with a LeRobot policy's configuration and weights, at or below `path`."""
    for folder in (path / place for place in _CHECKPOINT_PLACES):
        if (folder / "config.json").is_file() and (folder / WEIGHTS_FILE).is_file():
            return folder
    return None


def refuse_foreign(path: Path) -> None:
    """Refuse a foreign policy, described or not, where it cannot be used."""
    if is_foreign(path):
        raise InputError(
            f"{path} describes a policy from another tool, which this cannot use. It works with "
            "`pes eval`, the deploy scenario, `pes relocate` and `pes info`. To repair it, restore "
            "its view: docs/own-policy.md."
        )
    if path.name == DESCRIPTION_FILE and path.is_file():
        raise InputError(f"{path} is part of a policy. Name its folder.")
    if lerobot_checkpoint(path):
        raise InputError(
            f"{path} is a LeRobot checkpoint, which runs as a server in LeRobot's own environment. "
            f"Run `pes describe {shlex.quote(str(path))} --out FOLDER`, start the server as that "
            "says, and give FOLDER to `pes eval` or to the deploy scenario: docs/own-policy.md."
        )
