"""One run of `pes teach`, whose result is shown before it is saved."""

import threading
from pathlib import Path
from typing import Any

from perception_stitching.console.setup.listening import Listening
from pes_models.errors import InputError
from pes_ros.rig.editing import in_place
from pes_ros.rig.loading import load_rig
from pes_ros.rig.teaching import write_taught
from pes_ros.rig.values import Home, Workspace


class Lesson:
    """The `name` of its `step` is connecting, one of `pes teach`'s, done or failed."""

    def __init__(self, name: str, path: Path, namespace: str) -> None:
        self.rig, self._path = name, path
        self.step: dict[str, Any] = {"name": "connecting"}
        self._began_with = self._basis()
        self._answered = 0
        self._lock = threading.Lock()
        self._listening = Listening(self._hear, do="teach", rig=str(path), namespace=namespace)

    def answer(self, number: int) -> None:
        """Say that a step is done. A second press, or a second viewer's, does not skip the next."""
        with self._lock:
            if number == self.step.get("number") and number > self._answered:
                self._answered = number
                self._listening.go_on()

    def save(self) -> None:
        if (step := self.step)["name"] != "done":
            raise InputError("The workspace and home are not both taught yet.")
        output = in_place(self._path)
        if self._basis() != self._began_with:
            raise InputError(
                f"The arm, workspace or home in {self.rig} was edited while you taught, so nothing "
                "was saved. Undo that edit, or teach again."
            )
        write_taught(self._path, Workspace(**step["workspace"]), Home(**step["home"]), output)

    def close(self) -> None:
        self._listening.close()

    def _basis(self) -> dict[str, Any]:
        """What the lesson's poses depend on, and what it replaces."""
        return load_rig(self._path).model_dump(include={"simulated", "arm", "workspace", "home"})

    def _hear(self, message: dict[str, Any]) -> None:
        if self.step["name"] != "done":
            self.step = message | ({"name": "failed"} if "error" in message else {})
