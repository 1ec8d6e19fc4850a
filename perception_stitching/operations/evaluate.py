"""Measure a policy's success in simulation."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from perception_stitching.operations.restored_slots import present_cameras, restored_slots
from pes_calibration.restore.foreign_snapshot import blind_stills
from pes_calibration.restore.restoration_file import read_restoration
from pes_models.config.manifest import Manifest, read_manifest
from pes_models.errors import InputError, require_choice
from pes_models.evaluation.success_rate import SuccessRate
from pes_models.files.foreign_folders import is_foreign
from pes_models.files.video import VideoNotWritten, best_effort_video, captioned
from pes_models.foreign.description import read_foreign
from pes_models.foreign.runtime import ForeignRuntime
from pes_models.progress import Progress, silent
from pes_models.runtime.chunks import DelayedInference
from pes_models.runtime.inference import BACKENDS, open_runtime
from pes_sim.tasks import SCENE_CHANGES, require_simulated, with_cameras

if TYPE_CHECKING:
    from pes_sim.evaluate import Policy, Rollout

FILMED_EPISODES = 10
_PAUSE_FRAMES = 10
_LONGEST_DELAY_S = 10.0


def evaluate(
    policy: str | Path,
    *,
    episodes: int = 50,
    cameras: Sequence[str] | None = None,
    restore: str | Path | None = None,
    blind: int | None = None,
    scene: Sequence[str] = (),
    delay_s: float = 0.0,
    model: Any = None,
    video: str | Path | None = None,
    seed: int = 0,
    workers: int | None = None,
    backend: str = "onnx",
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

    With `delay_s`, each chunk comes that much later, rounded up to whole steps. `stalls` counts the
    steps without an action, and `stopped` the rollouts that the policy could not go on with.

    `backend` is as in `open_runtime`. Any but `onnx` and `int8` gets one worker, unless `workers`
    is given, since each would open the GPU anew.

    `policy` may be a foreign policy's folder, whose blind slot shows its snapshot. `model` is then
    an object with `reset` and `act`, which is run in place of the one that its description names.
    """
    policy = Path(policy)
    foreign = read_foreign(policy) if is_foreign(policy) else None
    described = foreign or read_manifest(policy)
    setup = described.setup
    framings = foreign.cameras if foreign else ()
    if model is not None and not foreign:
        raise InputError(f"{policy} has its own weights. A `model` goes with a policy.yaml.")
    if foreign and (workers or 1) > 1:
        raise InputError(
            "A foreign policy may have a memory, so it runs once. Leave out --workers."
        )
    if not 0 <= delay_s <= _LONGEST_DELAY_S:
        raise InputError(f"The delay is in seconds, from 0 to {_LONGEST_DELAY_S:g}, as in 0.3.")
    if require_choice("backend", backend, BACKENDS) not in ("onnx", "int8"):
        workers = workers or 1
    if delay_s and isinstance(described, Manifest) and not described.decoder.chunk:
        raise InputError(
            f"{policy} predicts one step at a time, so it cannot bridge a delay. Train one with "
            "`--decoder chunk`."
        )
    delay_steps = math.ceil(round(delay_s * setup.actions.rate_hz, 6))
    slots = len(setup.cameras)
    if episodes < 1:
        raise InputError(f"Cannot evaluate on {episodes} episodes. Ask for at least 1.")
    if blind is not None and not 1 <= blind <= slots:
        raise InputError(f"{policy} has no slot {blind} to blind. Choose one from 1 to {slots}.")
    open_restored: Callable[[], Any] = dict
    if restore is not None:
        restoration = read_restoration(restore)
        cameras = present_cameras(restoration, Path(restore), setup.camera_names, cameras)
        open_restored = partial(restored_slots, restoration, framings or setup.cameras)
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
    stopped: Counter[str] = Counter()
    views_lost, stalls, rate_hz = 0, 0, setup.actions.rate_hz
    inputs = [policy, Path(restore)] if restore else [policy]
    failures: list[str] = []
    writer = best_effort_video(Path(video), rate_hz, force, inputs, failures) if video else None
    with ExitStack() as held:
        add_frame = held.enter_context(writer) if writer else None
        open_policy: Callable[[], Policy] = partial(_open_ours, policy, backend, blind, delay_steps)
        if foreign:
            stills = blind_stills(policy, blind)
            runtime = ForeignRuntime(policy, foreign, setup.actions, delay_steps, stills, model)
            held.enter_context(closing(runtime))
            open_policy, workers = lambda: runtime, 1
        from pes_sim.evaluate import rollouts

        progress("Evaluating", 0, episodes)
        filmed = FILMED_EPISODES if video else 0
        conditions = (blind, changes, open_restored, framings)
        for result in rollouts(setup, open_policy, episodes, seed, filmed, workers, *conditions):
            views_lost += result.view_lost
            stalls += result.stalls
            stopped.update(filter(None, [result.stopped]))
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
        "delay_steps": delay_steps,
        "stalls": stalls,
        "stopped": dict(stopped),
        "blind": blind,
        "scene": list(changes),
        "video": str(video) if video and not failures else None,
        "video_error": failures[0] if failures else None,
    }


def _open_ours(policy: Path, backend: str, blind: int | None, delay_steps: int) -> "Policy":
    runtime = open_runtime(policy, backend, threads=1, blind_slot=blind)
    return runtime.scheduled(DelayedInference(delay_steps)) if delay_steps else runtime


def _titled_film(result: "Rollout", number: int, blind: int | None) -> list[np.ndarray]:
    if not result.frames:
        return []
    title = f"Rollout {number}" + (f", slot {blind} blind" if blind else "")
    last = captioned(result.frames[-1], f"{title}: {'success' if result.success else 'failure'}")
    return [captioned(frame, title) for frame in result.frames] + [last] * _PAUSE_FRAMES
