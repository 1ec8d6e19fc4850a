"""The labels of the chunk decoder: for a frame, the targets of the next steps as seen from it."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from pes_models.dataset.episode import Episode
from pes_models.dataset.gaps import gap_steps


class ChunkLabels:
    """Chunks, as `ChunkSpec` defines them, for frames that are numbered through `episodes`.

    A chunk runs through the frames that are learnt from, and so leaves out skipped pauses.

    Args:
        frames: (N,) the numbers of those frames, with each episode's together and in order.
        run_ends: (N,) for each, the index in `frames` of the last one that may follow it.
        finished: (N,) whether the task is over after that last one. Its target is then held, which
            teaches the arm to stop. Otherwise what follows is unknown.
    """

    def __init__(
        self,
        episodes: Sequence[Episode],
        frames: np.ndarray,
        run_ends: np.ndarray,
        finished: np.ndarray,
    ) -> None:
        self._spec = episodes[0].setup.actions
        self._run_ends, self._finished = run_ends, finished
        self._indices = np.zeros(frames.max() + 1, int)
        self._indices[frames] = np.arange(len(frames))
        self._poses = np.concatenate([one.pose for one in episodes])[frames]
        # The actions and not the recorded targets, which hold any disturbance of the teacher.
        self._actions = np.concatenate([one.action for one in episodes], dtype=float)[frames]
        gaps = [np.isin(np.arange(len(one)) - 1, gap_steps(one)) for one in episodes]
        self._gaps_so_far = np.concatenate(gaps).cumsum()[frames]

    def chunks(self, frames: np.ndarray, steps: int) -> np.ndarray:
        """Frame numbers (...) to chunks (..., steps, 7). A row that is unknown is NaN."""
        first = self._indices[frames].repeat(steps)
        wanted = first + np.tile(np.arange(steps), frames.size)
        ahead = np.minimum(wanted, self._run_ends[first])
        rows, past_end = self._actions[ahead].clip(-1, 1), wanted > ahead
        if self._spec.reference == "measured":
            rows[:, :6] = self._rebased(rows, self._poses[ahead], self._poses[first])
        else:
            rows[past_end, :6] = 0
        rows[past_end & ~self._finished[first]] = np.nan
        rows[self._gaps_so_far[ahead] > self._gaps_so_far[first]] = np.nan
        return rows.reshape(*frames.shape, steps, -1).astype(np.float32)

    def _rebased(self, actions: np.ndarray, poses: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """What takes `origins` (N, 7) to the targets that `actions` ask for at `poses`: (N, 6)."""
        scale_m, scale_rad = self._spec.position_scale_m, self._spec.rotation_scale_rad
        turned = Rotation.from_quat(poses[:, 3:]) * Rotation.from_quat(origins[:, 3:]).inv()
        turns = Rotation.from_rotvec(actions[:, 3:6] * scale_rad) * turned
        moves = actions[:, :3] + (poses[:, :3] - origins[:, :3]) / scale_m
        return np.hstack([moves, turns.as_rotvec() / scale_rad])
