"""Measure a policy's success in simulation."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from perception_stitching.operations.restored_slots import present_cameras, restored_slots
from pes_calibration.restore.restoration_file import read_restoration
from pes_models.config.manifest import read_manifest
from pes_models.errors import InputError, require_choice
from pes_models.evaluation.success_rate import SuccessRate
from pes_models.files.video import VideoNotWritten, best_effort_video, captioned
from pes_models.progress import Progress, silent
from pes_models.runtime.inference import open_runtime
from pes_sim.tasks import SCENE_CHANGES, require_simulated, with_cameras

if TYPE_CHECKING:
    from pes_sim.evaluate import Rollout

FILMED_EPISODES = 10
_PAUSE_FRAMES = 10


def evaluate(
    policy: str | Path,
    *,
    episodes: int = 50,
    cameras: Sequence[str] | None = None,
    restore: str | Path | None = None,
    blind: int | None = None,
    scene: Sequence[str] = (),
    video: str | Path | None = None,
    seed: int = 0,
    workers: int | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Roll the policy out on placements that `collect` never uses.

    `cameras` fill the policy's slots in place of its own. `blind` is a slot, counted from 1, that
    gives its mean embedding whatever it sees. `scene` changes any of `lighting`, `table` and
    `background`, anew for each rollout. `video` shows the first ten rollouts. If it cannot be
    stored, the score is still returned, with a warning and the cause in `video_error`.

    `restore` is a file of `relocate`, through which the policy sees its old views. `cameras` are
    then those that it was made for. A rollout fails if a view is lost, and counts in `views_lost`.
    """
    policy = Path(policy)
    setup = read_manifest(policy).setup
    slots = len(setup.cameras)
    if episodes < 1:
        raise InputError(f"Cannot evaluate on {episodes} episodes. Ask for at least 1.")
    if blind is not None and not 1 <= blind <= slots:
        raise InputError(f"{policy} has no slot {blind} to blind. Choose one from 1 to {slots}.")
    open_restored: Callable[[], Any] = dict
    if restore is not None:
        restoration = read_restoration(restore)
        cameras = present_cameras(restoration, Path(restore), setup.camera_names, cameras)
        open_restored = partial(restored_slots, restoration, setup.cameras)
    if cameras is not None:
        if len(cameras) != slots:
            raise InputError(
                f"{policy} has {slots} slots, but {len(cameras)} cameras were named. "
                f"Name one for each slot, as in {','.join(setup.camera_names)}."
            )
        setup = with_cameras(setup, cameras)
    require_simulated(setup)
    changes = tuple(require_choice("scene change", name, SCENE_CHANGES) for name in scene)

    outcomes: list[bool] = []
    views_lost, rate_hz = 0, setup.actions.rate_hz
    inputs = [policy, Path(restore)] if restore else [policy]
    failures: list[str] = []
    writer = best_effort_video(Path(video), rate_hz, force, inputs, failures) if video else None
    with writer or nullcontext() as add_frame:
        from pes_sim.evaluate import rollouts

        progress("Evaluating", 0, episodes)
        open_policy = partial(open_runtime, policy, threads=1, blind_slot=blind)
        filmed = FILMED_EPISODES if video else 0
        conditions = (blind, changes, open_restored)
        for result in rollouts(setup, open_policy, episodes, seed, filmed, workers, *conditions):
            views_lost += result.view_lost
            outcomes.append(result.success)
            if add_frame:
                for frame in _titled_film(result, len(outcomes), blind):
                    add_frame(frame)
            progress("Evaluating", len(outcomes), episodes)
    if failures:
        warnings.warn(failures[0], VideoNotWritten, stacklevel=2)
    rate = SuccessRate(sum(outcomes), episodes)
    return {
        "success_rate": rate.rate,
        "interval": list(rate.interval),
        "successes": rate.successes,
        "episodes": episodes,
        "outcomes": outcomes,
        "task": setup.task,
        "cameras": list(setup.camera_names),
        "restore": str(restore) if restore else None,
        "views_lost": views_lost,
        "blind": blind,
        "scene": list(changes),
        "video": str(video) if video and not failures else None,
        "video_error": failures[0] if failures else None,
    }


def _titled_film(result: "Rollout", number: int, blind: int | None) -> list[np.ndarray]:
    if not result.frames:
        return []
    title = f"Rollout {number}" + (f", slot {blind} blind" if blind else "")
    last = captioned(result.frames[-1], f"{title}: {'success' if result.success else 'failure'}")
    return [captioned(frame, title) for frame in result.frames] + [last] * _PAUSE_FRAMES
