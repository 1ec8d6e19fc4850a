"""Any Gymnasium environment with bounded continuous actions, seen through its pixels."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from pes_models.errors import InputError
from pes_models.rl.settings import EnvironmentConfig
from pes_models.robot.preprocess import Camera
from pes_sim.rl.pixel_environment import Outcome, PixelEnvironment
from pes_sim.rl.tasks import GYMNASIUM_PREFIX

DEFAULT_EPISODE_STEPS = 1000
"""For an environment that is registered without a time limit."""


class GymnasiumEnvironment(PixelEnvironment):
    """An environment by its id. It shows the observation if that is RGB, or else `render`."""

    def __init__(self, scene: EnvironmentConfig) -> None:
        name = scene.task.removeprefix(GYMNASIUM_PREFIX)
        self._inner = _make(name)
        self._observes_pixels = _is_picture(self._inner.observation_space)
        if not self._observes_pixels:
            self._inner.close()
            if "rgb_array" not in self._inner.metadata.get("render_modes", ()):
                raise InputError(
                    f"'{name}' gives no pixels. It must observe uint8 (height, width, 3), or have "
                    "the render mode rgb_array."
                )
            self._inner = _make(name, render_mode="rgb_array")
        actions = self._inner.action_space
        if not (isinstance(actions, Box) and actions.is_bounded() and actions.dtype.kind == "f"):
            self._inner.close()
            raise InputError(
                f"'{name}' has the actions {actions}. The agent needs a bounded Box of floats."
            )
        super().__init__(scene, actions.low, actions.high)
        self._camera = Camera(name, scene.image_size)
        self._observation: Any = None

    def close(self) -> None:
        self._inner.close()

    def _start(self, seed: int, appearance: np.random.Generator) -> None:
        self._observation, _ = self._inner.reset(seed=seed)

    def _advance(self, action: np.ndarray) -> Outcome:
        self._observation, reward, ended, timed_out, info = self._inner.step(action)
        verdict = {"success": info.get("success", info.get("is_success"))}
        return float(reward), bool(ended), bool(timed_out), verdict

    def _draw(self) -> np.ndarray:
        try:
            picture = self._observation if self._observes_pixels else self._inner.render()
        except gymnasium.error.DependencyNotInstalled as error:
            raise InputError(f"'{self._camera.name}' cannot be drawn: {error}") from error
        return self._camera.prepare(np.ascontiguousarray(picture))


def _make(name: str, **options: Any) -> gymnasium.Env[Any, Any]:
    try:
        made = gymnasium.make(name, **options)
    except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
        raise InputError(
            f"Gymnasium cannot make '{name}' ({error}). If a package registers it, name that "
            f"too, as in {GYMNASIUM_PREFIX}my_package:MyTask-v0."
        ) from error
    limited = made.spec and made.spec.max_episode_steps
    return made if limited else gymnasium.wrappers.TimeLimit(made, DEFAULT_EPISODE_STEPS)


def _is_picture(space: gymnasium.Space[Any]) -> bool:
    return isinstance(space, Box) and space.dtype == np.uint8 and space.shape[2:] == (3,)
