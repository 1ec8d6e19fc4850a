"""Has a snapshot of the cameras ready for each episode, and never holds up the operator."""

import math
from dataclasses import replace

import numpy as np

from pes_calibration.drift.viewpoint import Viewpoint
from pes_calibration.restore.snapshot import Snapshot
from pes_calibration.restore.stored_snapshot import for_episode
from pes_models.dataset.episode import Episode
from pes_models.dataset.stored_images import frames_of
from pes_models.errors import InputError
from pes_models.robot.preprocess import Camera
from pes_ros.observation.assembler import SyncedSample
from pes_ros.observation.live_snapshot import arm_has_moved
from pes_ros.observation.rgbd import has_changed
from pes_ros.sessions.session_io import SessionIO, Steps

_STILL_S = 0.3
_REFRESH_S = 1.0
_PATIENCE_S, _RETRY_S = 12.0, 60.0
# In lockstep no time passes while a session waits.
_PATIENCE_POLLS = 2000


class SceneSnapshots:
    """Between episodes, it takes another whenever the arm rests and the scene has changed.

    Depth takes a moment to start, and would load the control loop, so none is taken in an episode.
    """

    def __init__(self, io: SessionIO) -> None:
        self._io = io
        self._snapshot: Snapshot | None = None
        self._shown: SyncedSample | None = None
        self._resting: SyncedSample | None = None
        self._asked_for_s = 0.0
        self._not_before_s = -math.inf

    def take_simulated(self) -> Steps[None]:
        """A simulator stalls while it draws one, so it gives just one, before the first scene."""
        io = self._io
        until_s = io.now().steady_s + _PATIENCE_S
        for _ in range(_PATIENCE_POLLS):
            self._snapshot = io.camera_snapshot()
            if self._snapshot or io.now().steady_s > until_s:
                return
            yield

    def watch(self, sample: SyncedSample) -> None:
        """Call it with each sample while the scene is being set."""
        if self._resting is None or arm_has_moved(self._resting.pose, sample.pose):
            self._resting = sample
        due_s = max(self._resting.stamp_s + _STILL_S, self._not_before_s)
        if self._io.rig.simulated or sample.stamp_s < due_s or not self._is_new(sample):
            return
        self._asked_for_s += self._io.rig.actions.spec.period_s
        if snapshot := self._io.camera_snapshot():
            self._snapshot, self._shown = snapshot, sample
        if snapshot or self._asked_for_s > _PATIENCE_S:
            self._asked_for_s = 0.0
            self._not_before_s = sample.stamp_s + (_REFRESH_S if snapshot else _RETRY_S)

    def added_to(self, episode: Episode) -> Episode:
        """The episode with the snapshot, less each camera that has moved since it was taken."""
        if (snapshot := self._snapshot) is None:
            return episode
        cameras = {
            camera.name: snapshot.cameras[camera.name]
            for camera in self._io.rig.cameras
            if camera.name in snapshot.cameras
            and not camera.look_like
            and _same_view(camera.input, snapshot.cameras[camera.name].color, episode)
        }
        kept = replace(snapshot, cameras=cameras)
        return replace(episode, snapshot=for_episode(kept) if cameras else None)

    def _is_new(self, sample: SyncedSample) -> bool:
        return self._shown is None or any(
            has_changed(self._shown.images[name], image) for name, image in sample.images.items()
        )


def _same_view(camera: Camera, frame: np.ndarray, episode: Episode) -> bool:
    first = next(frames_of(episode, camera.name))
    try:
        earlier = camera.prepare(frame)
    except InputError:
        return False
    steady = np.full(first.shape[:2], 255, np.uint8)
    return Viewpoint(first, steady).judge(earlier).finding == "right"
