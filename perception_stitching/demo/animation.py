"""The demo's animation: the camera moves, the policy fails, and the view is restored."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from perception_stitching.demo.playback import played
from perception_stitching.demo.stages import HOME_CAMERAS, MOVED_CAMERAS, ORBIT_DEG
from pes_models.dataset.episode import Episode
from pes_models.files.output import Output
from pes_models.files.output_kinds import OutputKind, begins
from pes_models.files.video import captioned, resized
from pes_sim.world import World

_ANIMATION = OutputKind("an animation", begins(rb"GIF89a"))
_SIDE = 252
_STEPS_PER_FRAME = 2
_FRAME_MS = 100
_PAUSE_FRAMES = 10
_ORBIT_FRAMES = 12


def animate(world: World, trials: Mapping[str, Episode], out: Path) -> None:
    """Write a GIF of one scene's trials, with the camera's picture beside the policy's input."""
    home, moved = HOME_CAMERAS[1], MOVED_CAMERAS[1]
    frames = [
        *_trial(world, trials["original"], home, "1. The policy as it was trained"),
        *_orbit(world, trials["moved"], "2. The camera is moved"),
        *_trial(world, trials["moved"], moved, "2. The camera is moved"),
        *_trial(world, trials["restored"], moved, "3. Its view is restored, with no replay"),
    ]
    first, *rest = (Image.fromarray(frame).quantize(dither=Image.Dither.NONE) for frame in frames)
    with Output(out, _ANIMATION, force=True).writing() as temporary:
        first.save(temporary, "GIF", save_all=True, append_images=rest, duration=_FRAME_MS, loop=0)


def _trial(world: World, trial: Episode, camera: str, title: str) -> Iterator[np.ndarray]:
    seen = trial.images[trial.setup.camera_names[1]]
    for step in played(world, trial):
        if step % _STEPS_PER_FRAME == 0:
            yield _frame(world.picture(camera, _SIDE), seen[step], title)
    outcome = f"{title}: {'lifted' if trial.success else 'failed'}"
    yield from [_frame(world.picture(camera, _SIDE), seen[-1], outcome)] * _PAUSE_FRAMES


def _orbit(world: World, trial: Episode, title: str) -> Iterator[np.ndarray]:
    next(played(world, trial))
    for degrees in np.linspace(0, ORBIT_DEG, _ORBIT_FRAMES):
        camera = f"{HOME_CAMERAS[1]}+orbit{degrees:.1f}"
        seen = world.picture(camera, trial.setup.cameras[1].size)
        yield _frame(world.picture(camera, _SIDE), seen, title)


def _frame(picture: np.ndarray, seen: np.ndarray, title: str) -> np.ndarray:
    sides = captioned(picture, "The camera"), captioned(resized(seen, _SIDE), "The policy's input")
    return captioned(np.hstack(sides), title)
