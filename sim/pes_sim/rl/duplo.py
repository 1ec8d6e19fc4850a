"""Reach Duplo: a Jaco arm moves its hand to a brick."""

import numpy as np
from dm_control import composer, manipulation

from pes_models.rl.settings import EnvironmentConfig
from pes_sim.rendering.gl import mujoco
from pes_sim.rendering.textures import Texture
from pes_sim.rl.camera import HIDDEN_GROUP, SceneCamera
from pes_sim.rl.control_suite import outcome_of
from pes_sim.rl.pixel_environment import Outcome, PixelEnvironment

TIME_LIMIT_S = 10.0
COLOUR_SIGMA = 0.2
SHAPES = {
    mujoco.mjtGeom.mjGEOM_SPHERE: (0.025, 0.0, 0.0),
    mujoco.mjtGeom.mjGEOM_CYLINDER: (0.022, 0.025, 0.0),
    mujoco.mjtGeom.mjGEOM_BOX: (0.022, 0.022, 0.022),
    mujoco.mjtGeom.mjGEOM_ELLIPSOID: (0.018, 0.036, 0.02),
}
"""MuJoCo's sizes, in metres."""


class ReachDuplo(PixelEnvironment):
    """Reach Duplo. Mode `color` changes the floor and the arm, and `shape` the brick."""

    def __init__(self, scene: EnvironmentConfig, mode: str) -> None:
        # This variant draws nothing itself. Its features go unread.
        task = manipulation.load("reach_duplo_features").task
        world = task.root_entity.mjcf_model
        brick = world.find("geom", "duplo2x4/base").parent
        solid = {"type": "sphere", "size": [0.05], "pos": [0, 0, 0.02], "group": HIDDEN_GROUP}
        brick.add("geom", name="shape", contype=0, conaffinity=0, mass=0, **solid)
        for observable in task.observables.values():
            observable.enabled = False
        self._inner = composer.Environment(task, TIME_LIMIT_S, recompile_mjcf_every_episode=False)
        self._inner.reset()
        actions = self._inner.action_spec()
        super().__init__(scene, actions.minimum, actions.maximum)
        self._mode, self._model = mode, self._inner.physics.model.ptr
        model = self._model
        self._camera = SceneCamera(model, self._inner.physics.data.ptr, "front_close", scene)
        self._shape = model.geom("duplo2x4/shape")
        self._floor = Texture.of_geom(model, model.geom("ground").id, self._camera.renderer)
        self._arm = [one for one in range(model.ngeom) if model.geom(one).name.startswith("jaco")]
        if mode == "shape":
            model.geom_group[model.geom_bodyid == self._shape.bodyid] = HIDDEN_GROUP
            self._shape.group[:] = 0
            self._shape.rgba[:] = model.geom("duplo2x4/wall_z1").rgba

    def close(self) -> None:
        self._camera.renderer.close()

    def _start(self, seed: int, appearance: np.random.Generator) -> None:
        self._inner.random_state.seed(seed)
        self._inner.reset()
        if self._mode == "color" and self._floor:
            self._floor.offset_colour(appearance.normal(0, COLOUR_SIGMA, 3))
            self._model.geom_rgba[self._arm, :3] = appearance.uniform(0, 1, 3)
        if self._mode == "shape":
            kind = list(SHAPES)[appearance.integers(len(SHAPES))]
            self._shape.type[:], self._shape.size[:] = int(kind), SHAPES[kind]

    def _advance(self, action: np.ndarray) -> Outcome:
        return outcome_of(self._inner.step(action))

    def _draw(self) -> np.ndarray:
        return self._camera.draw()
