"""Meta-World's two drawer tasks. Mode `texture` covers the table with a picture."""

from pathlib import Path
from typing import Any

import numpy as np
from metaworld.env_dict import ALL_V3_ENVIRONMENTS_GOAL_OBSERVABLE
from scipy.spatial.transform import Rotation

from pes_models.rl.settings import EnvironmentConfig
from pes_sim.rendering.gl import mujoco
from pes_sim.rendering.textures import Texture
from pes_sim.rl.backgrounds import Backgrounds
from pes_sim.rl.camera import SceneCamera
from pes_sim.rl.pixel_environment import Outcome, PixelEnvironment

EPISODE_STEPS = 200
TEXTURE_SIDE = 256
_CAMERA = "corner2"
_EYE_M, _TARGET_M = np.array([0.7, 0.3, 0.6]), np.array([0.0, 0.72, 0.12])


class Drawer(PixelEnvironment):
    """Meta-World's drawer-open or drawer-close, under a nearer camera."""

    def __init__(self, scene: EnvironmentConfig, mode: str, backgrounds: Path | None) -> None:
        self._backgrounds = Backgrounds(backgrounds) if mode == "texture" else None
        kind: Any = ALL_V3_ENVIRONMENTS_GOAL_OBSERVABLE[f"{scene.task}-v3-goal-observable"]
        self._inner = kind(seed=0)
        # Meta-World would put the drawer at one place for ever.
        self._inner._freeze_rand_vec, self._inner.seeded_rand_vec = False, True
        super().__init__(scene, self._inner.action_space.low, self._inner.action_space.high)
        model = self._inner.model
        # Meta-World's own cameras show the whole table, on which the drawer is only a few pixels.
        camera = model.camera(_CAMERA)
        back_and_up = [_EYE_M - _TARGET_M, (0, 0, 1)]
        turn, _ = Rotation.align_vectors(back_and_up, [(0, 0, 1), (0, 1, 0)], [np.inf, 1])
        camera.pos[:], camera.quat[:], camera.fovy[:] = _EYE_M, np.roll(turn.as_quat(), 1), 45
        self._camera = SceneCamera(model, self._inner.data, _CAMERA, scene)
        self._camera.renderer.options.sitegroup[:] = 0
        self._table = Texture(model, model.texture("T_table").id, self._camera.renderer)
        self._steps = 0

    def close(self) -> None:
        self._camera.renderer.close()

    def _start(self, seed: int, appearance: np.random.Generator) -> None:
        self._inner.seed(seed)
        self._inner.reset()
        mujoco.mj_forward(self._inner.model, self._inner.data)
        self._steps = 0
        if self._backgrounds:
            self._table.replace(next(self._backgrounds.frames(TEXTURE_SIDE, appearance)))

    def _advance(self, action: np.ndarray) -> Outcome:
        _, reward, _, _, info = self._inner.step(action)
        self._steps += 1
        return float(reward), False, self._steps >= EPISODE_STEPS, {"success": info["success"]}

    def _draw(self) -> np.ndarray:
        return self._camera.draw()
