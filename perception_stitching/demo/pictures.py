"""The demo's plot and side-by-side video."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from perception_stitching.demo.animation import animate
from perception_stitching.demo.playback import played
from perception_stitching.demo.stages import CONDITIONS, Condition
from pes_models.dataset.episode import Episode
from pes_models.dataset.folder import Dataset
from pes_models.evaluation.success_rate import SuccessRate
from pes_models.files.output import Output
from pes_models.files.output_kinds import PICTURE
from pes_models.files.video import captioned, resized, video_writer
from pes_sim.world import World

_TRIALS_SHOWN = 3
_PANEL_SIZE = 240
_PAUSE_FRAMES = 20
_STILL_DELAY_FRAMES = 3
_REPAIRED, _BROKEN = "#2b7a5b", "#b5533c"


def draw(
    trials: Mapping[str, Dataset],
    rates: Mapping[str, SuccessRate],
    video: Path,
    plot: Path,
    animation: Path,
) -> None:
    """Write the plot, a video of the first trials, and an animation of one scene."""
    setup = trials[CONDITIONS[0].name].setup
    stills: list[np.ndarray] = []
    with World(setup) as world, video_writer(video, setup.actions.rate_hz, force=True) as add:
        same_scene = zip(*(trials[one.name].episodes for one in CONDITIONS), strict=True)
        for episodes in list(same_scene)[:_TRIALS_SHOWN]:
            videos = [_render(world, *pair) for pair in zip(CONDITIONS, episodes, strict=True)]
            moment = len(videos[0]) + _STILL_DELAY_FRAMES
            stills = stills or [frames[:moment][-1] for frames in videos]
            for index in range(max(map(len, videos)) + _PAUSE_FRAMES):
                panels = zip(CONDITIONS, episodes, videos, strict=True)
                add(np.hstack([_panel(*panel, index) for panel in panels]))
        animate(world, _first_failure(trials), animation)
    with Output(plot, PICTURE, force=True).writing() as temporary:
        _figure(stills, rates).savefig(temporary, dpi=100)


def _first_failure(trials: Mapping[str, Dataset]) -> dict[str, Episode]:
    """Each condition's trial of the first scene in which the moved camera made the policy fail."""
    index = int(np.argmin([bool(trial.success) for trial in trials["moved"].episodes]))
    return {name: dataset.episodes[index] for name, dataset in trials.items()}


def _render(world: World, condition: Condition, trial: Episode) -> list[np.ndarray]:
    """What slot 2's camera sees or, once restored, what the policy is given in its place."""
    if condition.restored:
        return [resized(image, _PANEL_SIZE) for image in trial.images[trial.setup.camera_names[1]]]
    return [world.picture(condition.cameras[1], _PANEL_SIZE) for _ in played(world, trial)]


def _panel(
    condition: Condition, trial: Episode, frames: list[np.ndarray], index: int
) -> np.ndarray:
    if index < len(frames):
        return captioned(frames[index], condition.title)
    return captioned(frames[-1], f"{condition.title}: {'lifted' if trial.success else 'failed'}")


def _figure(stills: list[np.ndarray], rates: Mapping[str, SuccessRate]) -> Figure:
    figure = Figure(figsize=(2.1 * len(CONDITIONS), 4.3), layout="constrained")
    pictures, bars = figure.subplots(2, len(CONDITIONS), sharey="row", height_ratios=(1.1, 1))
    for condition, still, picture, bar in zip(CONDITIONS, stills, pictures, bars, strict=True):
        rate = rates[condition.name]
        percent, (low, high) = 100 * rate.rate, 100 * np.array(rate.interval)
        picture.imshow(still)
        picture.set_title(condition.title, fontsize=11)
        picture.axis("off")
        bar.bar(0, percent, 0.5, color=_REPAIRED if rate.rate >= 0.8 else _BROKEN)
        bar.vlines(0, low, high, color="black")
        bar.set(xlim=(-0.6, 0.6), ylim=(0, 102))
        bar.set_xticks([0], [f"{rate.successes} of {rate.episodes}"], fontsize=12)
        bar.spines[["top", "right", "left"]].set_visible(False)
        bar.tick_params(length=0)
        bar.grid(axis="y", alpha=0.3)
        bar.set_axisbelow(True)
    bars[0].set_ylabel("Cubes lifted, %")
    figure.supxlabel(
        "Above: slot 2's view in the first trial, just after the lift. Lines: 95% intervals.",
        fontsize=9,
    )
    return figure
