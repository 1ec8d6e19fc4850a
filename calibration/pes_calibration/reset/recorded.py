"""What a dataset tells the guide: each episode's first view, the empty table, and its scale."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np

from pes_calibration.reset.advice import Advice
from pes_calibration.reset.guide import Match, SceneGuide
from pes_calibration.reset.picture import GUIDE_SIZE, guide_picture
from pes_calibration.reset.plate import Plate
from pes_calibration.reset.table import Table, find_table
from pes_calibration.restore.stored_snapshot import readable_snapshots
from pes_models.dataset.episode import Episode
from pes_models.dataset.stored_images import frames_of
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose

_LEAST_EPISODES, _MOST_EPISODES = 5, 21
_ARM_AWAY_M, _ARM_MOVED_M = 0.06, 0.1


class RecordedScenes:
    """The scenes of a dataset's `episodes`, through a camera that has not changed since.

    It reads a sample of them, and raises InputError if one of those is damaged.
    """

    def __init__(self, episodes: Sequence[Episode], camera: str) -> None:
        self._slot = episodes[0].setup.camera_names.index(camera)
        self._camera = episodes[0].setup.cameras[self._slot]
        self._side = min(map(self._best_side, episodes))
        spread = np.linspace(0, len(episodes) - 1, min(len(episodes), _MOST_EPISODES))
        sample = [episodes[round(at)] for at in spread]
        self._home_m = np.median([one.pose[0, :3] for one in sample], axis=0)
        starts = [*map(self._first_view, sample)]
        self._plate = Plate(starts, [*map(self._motion, sample)])
        self._has_plate = len(sample) >= _LEAST_EPISODES
        self._table = self._find_table(sample, starts)
        self._guide: tuple[Episode, SceneGuide] | None = None
        self._last: tuple[np.ndarray, Advice, list[Match]] | None = None

    def advise(self, episode: Episode, frame: np.ndarray, tool: Pose) -> tuple[Advice, np.ndarray]:
        """How a whole live frame differs from that episode's start, in words and as a picture."""
        self._last = None
        if self._guide is None or self._guide[0] is not episode:
            first, away = self._first_view(episode), self._is_away(episode.pose[0, :3])
            self._guide = episode, SceneGuide(self._plate, self._table, first, away)
        guide, live = self._guide[1], self._view(frame)
        if self._has_plate:
            advice, matches = guide.compare(live, self._is_away(tool.position))
        else:
            why = "Too few episodes to tell objects from the table. Match it by eye"
            advice, matches = Advice("unsure", why), []
        self._last = (
            guide.first,
            replace(advice, message=f"At the start: {advice.message}"),
            matches,
        )
        return advice, guide_picture(live, guide.first, advice, matches)

    def as_last_advised(self, frame: np.ndarray) -> np.ndarray | None:
        """A later frame under the last advice, if there was any."""
        return guide_picture(self._view(frame), *self._last) if self._last else None

    def _best_side(self, episode: Episode) -> int:
        if full := episode.full_frames.get(self._camera.name):
            return min(GUIDE_SIZE, *self._camera.region(full.height, full.width)[2:])
        return GUIDE_SIZE if self._kept_view(episode) is not None else self._camera.size

    def _kept_view(self, episode: Episode) -> np.ndarray | None:
        return episode.extras.get(f"first_frame_{self._slot + 1}")

    def _first_view(self, episode: Episode) -> np.ndarray:
        if self._side == self._camera.size:
            return next(frames_of(episode, self._camera.name))
        if (kept := self._kept_view(episode)) is not None:
            return cv2.resize(kept, (self._side, self._side), interpolation=cv2.INTER_AREA)
        return self._view(next(iter(episode.full_frames[self._camera.name])))

    def _view(self, frame: np.ndarray) -> np.ndarray:
        return replace(self._camera, size=self._side).prepare(frame)

    def _motion(self, episode: Episode) -> tuple[np.ndarray, np.ndarray]:
        """The first image, and one from when the arm has left, before it disturbs much."""
        gone_m = np.linalg.norm(episode.pose[:, :3] - episode.pose[0, :3], axis=1)
        step = int(np.minimum(gone_m, _ARM_MOVED_M).argmax())
        images = frames_of(episode, self._camera.name)
        first = next(images)
        return first, next(islice(images, step - 1, None)) if step else first

    def _is_away(self, position_m: np.ndarray) -> bool:
        return bool(np.linalg.norm(position_m - self._home_m) > _ARM_AWAY_M)

    def _find_table(self, sample: list[Episode], starts: list[np.ndarray]) -> Table | None:
        name = self._camera.name
        if (snapshot := next(readable_snapshots(sample, name), None)) is None:
            return None
        places = np.zeros((self._side, self._side), np.uint8)
        for episode, start in islice(zip(sample, starts, strict=True), 8):
            for piece in self._plate.look(start, self._is_away(episode.pose[0, :3])).pieces or ():
                places[piece.rows, piece.columns] = 1
        # The snapshot has objects in it too, so the table must outweigh them.
        around = cv2.dilate(places, np.ones((self._side // 12,) * 2, np.uint8))
        with suppress(InputError):
            return find_table(snapshot.cameras[name], self._camera, around > 0)
        return None
