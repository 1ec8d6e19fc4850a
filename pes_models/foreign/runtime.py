"""Runs a foreign policy: observations in, and actions in this package's convention out."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from pes_models.errors import InputError
from pes_models.files.foreign_folders import DESCRIPTION_FILE
from pes_models.files.model_folder import digest
from pes_models.foreign.description import PROMPT_KEY, Description
from pes_models.foreign.python_link import PythonLink
from pes_models.robot.actions import ActionSpec
from pes_models.robot.geometry import Pose
from pes_models.robot.observation import Observation
from pes_models.runtime.background import BackgroundInference
from pes_models.runtime.chunks import ChunkPlayer, DelayedInference, PolicyFailure
from pes_models.runtime.scheduled import ScheduledPolicy

_FIRST_CHUNK_S = 3.0
_RETRY_S = 1.0
_WARM_UP_POSE = Pose.from_array([0.4, 0, 0.3, 1, 0, 0, 0])


class Link(Protocol):
    """The way to a policy. Its errors are InputErrors. Only `fault` is asked from two threads."""

    name: str

    def open(self) -> Mapping[str, Any]:
        """Make it ready, and give what it says of itself."""

    def reset(self) -> None: ...

    def infer(self, inputs: Mapping[str, Any]) -> Any: ...

    def fault(self) -> str | None: ...

    def close(self) -> None: ...


class ForeignRuntime:
    """A foreign policy that has answered once, in the shape that its description gives.

    Args:
        spec: The convention of the actions that it is to give.
        delay_steps: How late each answer is, where time stands still while the policy computes.
            None is real time, in which the caller is never kept for as long as a step.
        stills: By a slot's index, a prepared image that it always gets, as a blind control.
        model: An object with `reset` and `act`, in place of what the description names.
    """

    def __init__(
        self,
        folder: Path,
        description: Description,
        spec: ActionSpec,
        delay_steps: int | None = None,
        stills: Mapping[int, np.ndarray] | None = None,
        model: Any = None,
    ) -> None:
        self.setup, self.id = description.setup, ""
        self._description, self._stills = description, stills or {}
        self._link = _link(folder, description, model)
        self.backend = self._link.name
        self._worker = BackgroundInference(spec.period_s)
        inference = self._worker if delay_steps is None else DelayedInference(delay_steps)
        self._player = ChunkPlayer(description.actions.execute_steps, inference)
        self._scheduled = ScheduledPolicy(
            self._predict if delay_steps is None else self._predict_and_wait,
            description.actions.reference or "observed",
            spec,
            self._player,
            description.history,
        )
        self._most_waited = _FIRST_CHUNK_S * spec.rate_hz + (delay_steps or 0)
        self._mismatch: str | None = None
        self._lost: str | None = None
        self._recovery: Future[None] | None = None
        try:
            self._worker.submit(self._open).result()
        except BaseException:
            self.close()
            raise

    def reset(self) -> None:
        """Forget the past, and any answer that is on its way."""
        self._scheduled.reset()
        self._worker.submit(self._reset_link)

    def act(self, observation: Observation) -> np.ndarray | None:
        """As `ScheduledPolicy.act`. InputError is a fault that says nothing of its skill."""
        if fault := self._mismatch or self._link.fault():
            raise InputError(fault)
        if not self._player.started and self._player.waited > self._most_waited:
            raise InputError(f"the policy gave no first answer within {_FIRST_CHUNK_S:g} s")
        if not np.isfinite([*observation.pose.as_array(), observation.gripper_width_m]).all():
            raise InputError("The robot's state holds a NaN or an infinity. Check its driver.")
        images = tuple(self._stills.get(*slot) for slot in enumerate(observation.images))
        try:
            return self._scheduled.act(replace(observation, images=images))
        except InputError as error:
            if self._link.fault():
                raise
            if self._player.started:
                raise PolicyFailure(str(error).rstrip(".")) from error
            self._mismatch = str(error)
            raise

    def obstacle(self) -> str | None:
        """Why no attempt can begin. While it is asked, it tries to reach a lost server again."""
        if self._recovery and self._recovery.done():
            error = self._recovery.exception()
            self._lost, self._recovery = str(error) if error else None, None
        if self._recovery is None and (lost := self._lost or self._link.fault()):
            self._lost, self._recovery = lost, self._worker.submit(self._open_again)
        if self._mismatch:
            return f"{self._mismatch.rstrip('.')}. Then load the policy again"
        return self._lost

    def close(self) -> None:
        self._worker.submit(self._link.close)
        self._worker.close()

    def _open(self) -> None:
        """The first answer is often slow, and shows a wrong key or shape before an arm moves."""
        description, said = self._description, self._link.open()
        black = tuple(np.zeros((one.height, one.width, 3), np.uint8) for one in description.cameras)
        inputs = description.inputs([Observation(black, _WARM_UP_POSE, 0.0)] * description.history)
        if isinstance(expected := said.get("input_shapes"), dict):
            _require_inputs(inputs, expected)
        # Trials are counted by this id, and must not mix two checkpoints.
        found = digest({"description": description.id, "weights": str(said.get("weights"))})[:16]
        if self.id and found != self.id:
            self._link.close()
            raise InputError(f"{self.backend} now serves other weights. Load the policy again")
        self._link.reset()
        rows = description.actions.rows(self._link.infer(inputs))
        # What it makes of black images means nothing, but the first reading is slow too.
        with suppress(InputError):
            description.actions.motion(rows, _WARM_UP_POSE)
        self.id = found

    def _open_again(self) -> None:
        time.sleep(_RETRY_S)
        self._open()

    def _reset_link(self) -> None:
        try:
            self._link.reset()
        except InputError as error:
            self._mismatch = str(error)

    def _predict(self, seen: Sequence[Observation]) -> np.ndarray:
        if self._mismatch:
            raise InputError(self._mismatch)
        actions, inputs = self._description.actions, self._description.inputs(seen)
        return actions.motion(actions.rows(self._link.infer(inputs)), seen[-1].pose)

    def _predict_and_wait(self, seen: Sequence[Observation]) -> np.ndarray:
        return self._worker.submit(lambda: self._predict(seen)).result()


def _link(folder: Path, description: Description, model: Any) -> Link:
    if model is not None or description.python:
        return PythonLink(description.python or "", folder, model)
    if not description.server:
        raise InputError(
            f"{folder / DESCRIPTION_FILE} does not say where the policy runs. Add `server: "
            "ws://HOST:PORT`, or `python: FILE.py:NAME`."
        )
    from pes_models.foreign.server_link import ServerLink

    return ServerLink(description.server, description.timeout_s)


def _require_inputs(inputs: Mapping[str, Any], expected: Mapping[str, Any]) -> None:
    """A network with pooling takes images of any size, and then fails without a word."""
    given = {key: list(one.shape) for key, one in inputs.items() if key != PROMPT_KEY}
    for key in (*expected, *given):
        if given.get(key) != expected.get(key):
            raise InputError(
                f"For '{key}', the server takes {expected.get(key, 'nothing')}, but "
                f"{DESCRIPTION_FILE} gives {given.get(key, 'nothing')}. Correct that file, or "
                "serve the checkpoint that it describes."
            )
