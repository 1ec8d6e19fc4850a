"""The steps that all sessions share: reporting, asking for a scene, and storing an episode."""

import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from pes_models.dataset.blank_frames import camera_fault
from pes_models.dataset.episode import Episode
from pes_models.dataset.folder import DatasetWriter
from pes_models.errors import InputError
from pes_ros.observation.assembler import SyncedSample
from pes_ros.sessions.session_io import SessionIO, Steps
from pes_ros.topics import SceneRequest, SceneStatus, SessionStatus, Source

_RETRY_S = 1.0
# In lockstep no time passes while a session waits.
_RETRY_POLLS = 1000


def camera_notes(episode: Episode) -> str:
    """Sentences to add to a message, which name each camera that showed nothing."""
    faults = {name: camera_fault(episode, name) for name in episode.setup.camera_names}
    return "".join(f". Camera '{name}' {fault}" for name, fault in faults.items() if fault)


class Session:
    """A procedure that goes through episodes, and reports on them.

    `episodes` and `successes` count what this run has finished. `outcome` tells of the last.

    `not_counted` are the trials that a fault ended, which are in neither number. `assisted`,
    `taken_over` and `paused` are as in `SessionStatus`.
    """

    source: Source

    def __init__(self, io: SessionIO) -> None:
        self.io = io
        self.episodes = 0
        self.successes = 0
        self.not_counted = 0
        self.assisted = 0
        self.taken_over = self.paused = False
        self.planned = 0
        self.just_saved: Path | None = None
        self.outcome = ""
        self.unreadable: str | None = None
        self._request_id: str | None = None

    def run(self) -> Steps[None]:
        raise NotImplementedError

    def say(self, phase: str, message: str, warning: bool = False) -> None:
        if phase in ("judged", "ended"):
            self.outcome = message
        counts = (self.episodes, self.successes, self.not_counted, self.planned)
        saved = self.just_saved.name if self.just_saved else None
        trials = (self.assisted, self.taken_over, self.paused)
        self.io.say(SessionStatus(phase, message, *counts, saved, *trials), warning)

    @property
    def scene(self) -> SceneStatus | None:
        """The answer to the last scene request. With a person at the table there is none."""
        scene = self.io.scene
        return scene if scene and scene.request_id == self._request_id else None

    @property
    def moved(self) -> dict[str, str]:
        """The view of each camera that a simulator has moved from its place."""
        return self.scene.moved if self.scene else {}

    @property
    def judge(self) -> SceneStatus | None:
        """The answer to the last scene request, if it also says whether the task is done."""
        return self.scene if self.scene and self.scene.confirmed else None

    def ask_for_scene(
        self,
        number: int,
        purpose: Literal["training", "trial"] = "training",
        scene: dict[str, Any] | None = None,
    ) -> None:
        self.forget_buttons()
        self._request_id = uuid.uuid4().hex
        self.io.request_scene(SceneRequest(self._request_id, number, scene, purpose))

    def forget_buttons(self) -> None:
        """Drop the waiting presses, since one from before a question must not answer it."""
        while self.io.take_button():
            pass

    def poll_sample(self) -> SyncedSample | None:
        """The next sample, if one is due. It keeps the previews alive between episodes."""
        try:
            sample = self.io.sample()
        except InputError as error:
            self.unreadable = str(error)
            return None
        if sample:
            self.unreadable = None
        return sample

    def store(
        self, writer: DatasetWriter, episode: Episode, first: Iterable[None] = ()
    ) -> Steps[Path | None]:
        """Take the steps in `first`, then add the episode, for as long as the disk refuses it.

        None if it cannot belong to the dataset, and was kept aside.
        """
        try:
            yield from first
            while True:
                try:
                    return writer.add(episode)
                except OSError as error:
                    self.say("blocked", f"Not saved yet, but kept: {error}", warning=True)
                yield from self._pause()
        except InputError as error:
            self.keep_aside(writer, episode, str(error).rstrip("."))
            return None
        except GeneratorExit:
            try:
                writer.add(episode)
            except (OSError, InputError) as error:
                self.keep_aside(writer, episode, str(error).rstrip("."))
            raise

    def keep_aside(self, writer: DatasetWriter, episode: Episode, why: str) -> None:
        try:
            path = writer.keep_aside(episode)
        except (OSError, InputError) as error:
            self.say("judged", f"{why}. The episode is lost: {error}", warning=True)
        else:
            message = f"{why}. It is kept as {path}. To use it, move it into {writer.path}"
            self.say("judged", message, warning=True)

    def _pause(self) -> Steps[None]:
        until_s = self.io.now().steady_s + _RETRY_S
        for _ in range(_RETRY_POLLS):
            if self.io.now().steady_s < until_s:
                yield

    def _scene_stamp_s(self) -> float:
        return self.scene.ready_stamp_s - 1e-3 if self.scene else 0.0
