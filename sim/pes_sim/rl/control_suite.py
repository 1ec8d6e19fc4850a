"""DeepMind Control, with the four modes of the DMControl Generalization Benchmark."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from dm_control import suite

from pes_models.rl.settings import EnvironmentConfig
from pes_sim.rendering.gl import mujoco
from pes_sim.rendering.textures import Texture
from pes_sim.rl.backgrounds import Backgrounds
from pes_sim.rl.camera import HIDDEN_GROUP, SceneCamera
from pes_sim.rl.pixel_environment import Outcome, PixelEnvironment

COLOUR_SIGMAS = {"color_easy": 0.1, "color_hard": 0.2}
"""The spreads of that benchmark's two stored sets of colours, about the stock ones."""


class ControlSuite(PixelEnvironment):
    """A DeepMind Control task, in one mode."""

    def __init__(self, scene: EnvironmentConfig, mode: str, backgrounds: Path | None) -> None:
        self._backgrounds = Backgrounds(backgrounds) if mode.startswith("video") else None
        self._backdrops: Iterator[np.ndarray] | None = None
        domain, task = scene.task.split("-")
        self._inner = suite.load(domain, task)
        actions = self._inner.action_spec()
        super().__init__(scene, actions.minimum, actions.maximum)
        self._model = model = self._inner.physics.model.ptr
        camera = model.camera(2 if domain == "quadruped" else 0).name
        data = self._inner.physics.data.ptr
        self._camera = SceneCamera(model, data, camera, scene, sky=self._backgrounds is None)
        self._sigma = COLOUR_SIGMAS.get(mode)
        if self._sigma:
            self._sky = Texture.of_sky(model, self._camera.renderer)
            self._floor = Texture(model, model.texture("grid").id, self._camera.renderer)
            self._body_rgb = model.material("self").rgba[:3].copy()
        if mode == "video_hard":
            model.geom_group[model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE] = HIDDEN_GROUP

    def close(self) -> None:
        self._camera.renderer.close()

    def _start(self, seed: int, appearance: np.random.Generator) -> None:
        self._inner.task.random.seed(seed)
        self._inner.reset()
        if self._backgrounds:
            self._backdrops = self._backgrounds.frames(self._camera.side, appearance)
        if self._sigma:
            sky, floor, body = appearance.normal(0, self._sigma, (3, 3))
            self._sky.offset_colour(sky, darkest_stays=True)
            self._floor.offset_colour(floor)
            self._model.material("self").rgba[:3] = (self._body_rgb + body).clip(0, 1)

    def _advance(self, action: np.ndarray) -> Outcome:
        return outcome_of(self._inner.step(action))

    def _draw(self) -> np.ndarray:
        return self._camera.draw(next(self._backdrops) if self._backdrops else None)


def outcome_of(step: Any) -> Outcome:
    """A dm_env time step as an outcome. A discount of 0 marks a true end, not a time limit."""
    ended = bool(step.last() and step.discount == 0)
    return float(step.reward), ended, step.last() and not ended, {}
