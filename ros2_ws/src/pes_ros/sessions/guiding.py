"""Shows the scene-reset guide while a replay's scene is set. It advises, and never blocks."""

import math
from collections.abc import Sequence

from pes_calibration.reset.advice import Advice
from pes_calibration.reset.recorded import RecordedScenes
from pes_models.dataset.episode import Episode
from pes_models.errors import InputError
from pes_ros.observation.assembler import SyncedSample
from pes_ros.sessions.session_io import SessionIO
from pes_ros.topics import GuideStatus

_PERIOD_S = 0.19


class Guiding:
    """The guide to the scenes of `episodes`, through a `camera` that has not changed."""

    def __init__(self, io: SessionIO, episodes: Sequence[Episode], camera: str) -> None:
        self.camera = camera
        self._io, self._episodes = io, episodes
        self._shown: GuideStatus | None = None
        self._shown_s = -math.inf
        self._scenes: RecordedScenes | None = None
        try:
            self._scenes = RecordedScenes(episodes, camera)
        except InputError as error:
            self._problem = str(error)

    def advise(self, number: int, sample: SyncedSample) -> None:
        """Call it with each sample while the scene of that episode is set."""
        if not self._is_due(number, sample):
            return
        picture = None
        try:
            if self._scenes is None:
                raise InputError(self._problem)
            episode, frame = self._episodes[number], sample.frames[self.camera]
            advice, picture = self._scenes.advise(episode, frame, sample.pose)
        except InputError as error:
            advice = Advice("unsure", f"There is no guide: {error}")
        self._shown = GuideStatus(
            number, self.camera, advice.verdict, advice.message, advice.objects
        )
        self._io.show_guide(self._shown, picture, sample.stamp_s)

    def follow(self, number: int, sample: SyncedSample) -> None:
        """Where a simulator sets the scene: judge the first sample, and keep its outlines."""
        if not (self._shown and self._shown.episode == number):
            self.advise(number, sample)
        elif self._scenes and self._is_due(number, sample):
            picture = self._scenes.as_last_advised(sample.frames[self.camera])
            self._io.show_guide(self._shown, picture, sample.stamp_s)

    def _is_due(self, number: int, sample: SyncedSample) -> bool:
        is_known = self._shown and self._shown.episode == number
        if is_known and 0 <= sample.stamp_s - self._shown_s < _PERIOD_S:
            return False
        self._shown_s = sample.stamp_s
        return True
