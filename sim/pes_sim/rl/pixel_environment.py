"""What all of the environments share: frames out, actions from -1 to 1 in, each held a while."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from pes_models.rl.settings import EnvironmentConfig

Outcome = tuple[float, bool, bool, dict[str, Any]]
"""Reward, terminated, truncated, info."""


class PixelEnvironment(gymnasium.Env[np.ndarray, np.ndarray]):
    """The base of the environments. One seed gives the same start in every mode."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    render_mode = "rgb_array"

    def __init__(self, scene: EnvironmentConfig, low: np.ndarray, high: np.ndarray) -> None:
        self.scene = scene
        self._low, self._high = low, high
        self.action_space = Box(-1, 1, (low.size,), np.float32)
        self.observation_space = Box(0, 255, (scene.image_size, scene.image_size, 3), np.uint8)
        self._frame: Any = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        start, look = self.np_random.integers(2**31, size=2)
        self._start(int(start), np.random.default_rng(look))
        self._frame = self._draw()
        return self._frame, {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        share = (np.clip(action, -1, 1).reshape(self._low.shape) + 1) / 2
        native, total = self._low + share * (self._high - self._low), 0.0
        for _ in range(self.scene.repeat):
            reward, terminated, truncated, info = self._advance(native)
            total += reward
            if terminated or truncated:
                break
        self._frame = self._draw()
        return self._frame, total, terminated, truncated, info

    def render(self) -> Any:
        return self._frame

    def _start(self, seed: int, appearance: np.random.Generator) -> None:
        raise NotImplementedError

    def _advance(self, action: np.ndarray) -> Outcome:
        raise NotImplementedError

    def _draw(self) -> np.ndarray:
        raise NotImplementedError
