"""Measure an agent's return, on its training scene or under a change of appearance."""

import copy
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from pes_models.augment.pictures import source_label
from pes_models.errors import InputError
from pes_models.files.video import VideoNotWritten, best_effort_video, captioned, resized
from pes_models.progress import Progress, silent
from pes_models.rl.episodes import Step, episode_seed, play, random_actions
from pes_models.rl.manifest import read_agent
from pes_sim.rl.environments import open_environment
from pes_sim.rl.tasks import MODES_WITH_BACKGROUNDS

FILMED_EPISODES = 5
FILM_SIDE = 336
FILM_RATE_HZ = 20


def rl_evaluate(
    agent: str | Path,
    *,
    mode: str = "train",
    episodes: int = 20,
    backgrounds: str | Path | None = None,
    random: bool = False,
    video: str | Path | None = None,
    seed: int = 0,
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Play episodes that training never starts from, without exploration noise.

    `random` is a control, with uniform actions in the agent's place. `video` shows what the agent
    sees in the first five episodes. If it cannot be stored, the returns are still given, with a
    warning and the cause in `video_error`.
    """
    path = Path(agent)
    manifest, parts = read_agent(path)
    if episodes < 1:
        raise InputError(f"Cannot evaluate on {episodes} episodes. Ask for at least 1.")
    scene, folder = manifest.run.scene, Path(backgrounds) if backgrounds else None
    returns, verdicts = [], []
    inputs = chain([path], folder.rglob("*") if folder else ())
    failures: list[str] = []
    writer = (
        best_effort_video(Path(video), FILM_RATE_HZ, force, inputs, failures) if video else None
    )
    with (
        writer or nullcontext() as add_frame,
        closing(open_environment(scene, mode, folder)) as environment,
    ):
        from pes_models.networks.devices import training_device
        from pes_models.rl.agent_folder import restore_agent

        if environment.action_space.shape != (manifest.actions,):
            raise InputError(f"'{scene.task}' has other actions than {path} learnt. Train anew.")
        trained = restore_agent(manifest, parts).to(training_device())
        for number in range(episodes):
            start = episode_seed(seed, number, training=False)
            # A copy, so that each episode starts from the stored BatchNorm statistics.
            choose = (
                random_actions(manifest.actions, np.random.default_rng(start))
                if random
                else copy.deepcopy(trained).act
            )
            steps = list(play(environment, choose, start))
            returns.append(sum(step.reward for step in steps))
            if steps[-1].success is not None:
                verdicts.append(any(step.success for step in steps))
            if add_frame and number < FILMED_EPISODES:
                for frame in _film(steps, f"{mode}, episode {number + 1}"):
                    add_frame(frame)
            progress("Evaluating", number + 1, episodes)
    if failures:
        warnings.warn(failures[0], VideoNotWritten, stacklevel=2)
    return {
        "mean_return": float(np.mean(returns)),
        "std_return": float(np.std(returns, ddof=1)) if episodes > 1 else None,
        "returns": returns,
        "success_rate": float(np.mean(verdicts)) if verdicts else None,
        "episodes": episodes,
        "task": scene.task,
        "mode": mode,
        "backgrounds": source_label(folder) if mode in MODES_WITH_BACKGROUNDS else None,
        "random": random,
        "environment_steps": manifest.environment_steps,
        "video": str(video) if video and not failures else None,
        "video_error": failures[0] if failures else None,
    }


def _film(steps: Sequence[Step], title: str) -> Iterator[np.ndarray]:
    for step, total in zip(steps, np.cumsum([step.reward for step in steps]), strict=True):
        yield captioned(resized(step.frame, FILM_SIDE), f"{title}: return {total:4.0f}")
