"""A foreign policy's description, policy.yaml: where it runs, what it sees, and how it acts."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator, model_validator
from typing_extensions import Self

from pes_models.dataset.episode import Setup
from pes_models.errors import InputError
from pes_models.extras import require_extra
from pes_models.files.foreign_folders import DESCRIPTION_FILE, SNAPSHOT_FOLDER
from pes_models.files.limits import MAX_CAMERAS
from pes_models.files.model_folder import digest
from pes_models.files.yaml_file import read_model
from pes_models.foreign.actions import Actions
from pes_models.foreign.framing import Framing, Name, Section
from pes_models.foreign.state import StateInput
from pes_models.robot.observation import Observation
from pes_models.robot.preprocess import Camera

PROMPT_KEY = "prompt"


class Description(Section):
    """A foreign policy. Reading this runs none of its code, and contacts no server.

    Attributes:
        server: The address of a server that speaks openpi's protocol.
        python: In its place, `FILE.py:NAME` or `MODULE:NAME` of an object with `reset` and `act`,
            or of a class or function that makes one.
        timeout_s: How long the server may take over any answer. Its first is often slow.
        robot, render_quality: Given only for a policy that was trained in this simulator.
        history: With more than 1, each array holds so many steps, oldest first.
    """

    format_version: int = Field(1, ge=1, le=1)
    server: str | None = None
    python: str | None = None
    timeout_s: float = Field(60.0, gt=0, le=3600)
    task: Name
    robot: str | None = None
    render_quality: Literal["fast", "full"] | None = None
    prompt: str | None = None
    cameras: tuple[Framing, ...] = Field(min_length=1, max_length=MAX_CAMERAS)
    state: tuple[StateInput, ...] = ()
    history: int = Field(1, ge=1, le=32)
    actions: Actions

    @field_validator("server")
    @classmethod
    def _is_an_address(cls, server: str | None) -> str | None:
        if server is not None and not server.startswith(("ws://", "wss://")):
            raise ValueError("write it as in ws://127.0.0.1:8000")
        return server

    @field_validator("python")
    @classmethod
    def _names_an_object(cls, python: str | None) -> str | None:
        if python is not None and not all(python.rpartition(":")):
            raise ValueError("write it as in my_policy.py:MyPolicy, or my.module:make_policy")
        return python

    @model_validator(mode="after")
    def _nothing_twice(self) -> Self:
        if self.server and self.python:
            raise ValueError("give `server` or `python`, not both")
        keys = [PROMPT_KEY, *(one.key for one in self.cameras), *(one.key for one in self.state)]
        for what, names in (("key", keys), ("camera", [one.name for one in self.cameras])):
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"the {what} '{repeated[0]}' is used twice. Use it once")
        return self

    @property
    def id(self) -> str:
        """It stays the same when the server moves, and when a release adds a key."""
        apart = {"server", "timeout_s"}
        return digest(self.model_dump(mode="json", exclude=apart, exclude_defaults=True))[:16]

    @property
    def setup(self) -> Setup:
        """Only its cameras' names hold: their sizes and crops are in `cameras`."""
        cameras = tuple(Camera(one.name) for one in self.cameras)
        return Setup(self.task, cameras, self.actions.spec, self.robot, self.render_quality)

    def slot_index(self, slot: int) -> int:
        """The index from 0 of a slot that is numbered from 1. A missing slot is refused."""
        if not 1 <= slot <= len(self.cameras):
            raise InputError(
                f"The policy has no slot {slot}. Choose from 1 to {len(self.cameras)}."
            )
        return slot - 1

    def inputs(self, seen: Sequence[Observation]) -> dict[str, Any]:
        """What the policy is given, for the last `history` observations. It may change them."""
        arrays = {
            camera.key: np.array([camera.as_input(one.images[index]) for one in seen])
            for index, camera in enumerate(self.cameras)
        }
        for state in self.state:
            arrays[state.key] = np.array([*map(state.values, seen)])
        inputs: dict[str, Any] = {
            key: values if self.history > 1 else values[-1] for key, values in arrays.items()
        }
        return inputs if self.prompt is None else inputs | {PROMPT_KEY: self.prompt}


def read_foreign(folder: Path) -> Description:
    """The description in a foreign policy's folder, if the packages that it needs are there."""
    description = read_model(folder / DESCRIPTION_FILE, Description)
    if description.server or any(camera.fit == "pad" for camera in description.cameras):
        require_extra("openpi", f"The policy {folder}", "openpi_client")
    return description


def snapshot_command(setup: Setup, folder: Path) -> str:
    """The command that stores what its cameras see in a foreign policy's folder."""
    seen = ["--rig", "RIG"]
    if setup.robot:
        seen = ["--task", setup.task, "--cameras", ",".join(setup.camera_names)]
        seen += ["--robot", setup.robot, "--render-quality", setup.render_quality or "fast"]
    return shlex.join(["pes", "snapshot", *seen, "--out", str(folder / SNAPSHOT_FOLDER)])
