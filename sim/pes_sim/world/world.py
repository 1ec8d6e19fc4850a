"""A robosuite task behind the interface of a robot: absolute poses in, pictures and state out."""

import math
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation
from typing_extensions import Self

from pes_models.dataset.episode import Setup
from pes_models.errors import InputError
from pes_models.robot.camera_shifts import shift_pixels
from pes_models.robot.frame import Frame
from pes_models.robot.geometry import Pose
from pes_models.robot.observation import Observation
from pes_sim.placements import scatter, scatter_aside
from pes_sim.rendering.cameras import View, parse_camera, parse_cameras
from pes_sim.rendering.depth_sensor import measured_depth_mm
from pes_sim.rendering.randomization import SceneRandomizer
from pes_sim.rendering.renderer import Renderer
from pes_sim.robosuite_loader import mujoco
from pes_sim.tasks import TASKS, require_simulated, with_cameras
from pes_sim.world.arm import Arm
from pes_sim.world.environment import build_environment
from pes_sim.world.objects import Box, Fixture, FreeObject

JOINT_NOISE_RAD = 0.02
_OPENING_STEPS = 30
_FINGERTIPS_M = 0.012


class World:
    """A simulated robot and task. Poses are of the point between the fingers, in the base frame.

    With a `frame_size` (height, width), every camera gives frames of that size, whose central
    square shows the usual view. It starts at placement 0.
    """

    def __init__(self, setup: Setup, frame_size: tuple[int, int] | None = None) -> None:
        require_simulated(setup)
        self.setup = setup
        self.frame_size = frame_size
        self._task = TASKS[setup.task]
        self.horizon = round(self._task.time_limit_s * setup.actions.rate_hz)
        self._views = parse_cameras(setup.camera_names, self._task.cameras)
        self.environment = build_environment(setup)
        # robosuite has no public name for MuJoCo's own objects.
        model, data = self.environment.sim.model._model, self.environment.sim.data._data
        self._model, self._data = model, data
        self._arm = Arm(self.environment.robots[0], model, data, setup.actions.period_s)
        self._boxes = {name: Box(model, data, name) for name in self._task.half_sizes_m}
        others = {name: FreeObject(model, data, name) for name in self._task.free_objects}
        self._free = {**self._boxes, **others}
        needed = {name: Fixture(model, name) for name in self._task.fixtures}
        self._objects: dict[str, FreeObject | Fixture] = {**self._free, **needed}
        self._fixtures = needed | {name: Fixture(model, name) for name in self._task.clutter}
        self._renderer = Renderer(model, data, setup.render_quality != "full", self._task.pivot_m)
        self._renderer.options.geomgroup[0] = self._renderer.options.sitegroup[:] = 0
        # robosuite never turns a single arm's base, so the two frames share their axes.
        self._base_m = model.body("robot0_base").pos.copy()
        self._randomizer: SceneRandomizer | None = None
        self._at_rest = self._open_gripper()
        self.open_width_m = self.gripper_width_m()
        self.reset(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def reset(self, placement: int) -> None:
        """Start the numbered scene: the objects' sizes and places, and the arm near rest."""
        rng, task = np.random.default_rng(placement), self._task
        sizes = {name: rng.uniform(*span, 3) for name, span in task.half_sizes_m.items()}
        extents = [sizes.get(name, np.zeros(3)) for name in self._objects]
        spots = scatter(rng, [math.hypot(*size[:2]) for size in extents], task.spread)
        self.restore(self._at_rest)
        centre = Pose(np.array(task.centre_m))
        for item, size, (x, y, yaw) in zip(self._objects.values(), extents, spots, strict=True):
            item.move_to(centre.moved((x, y, size[2]), (0, 0, task.yaw_rad + yaw)))
        joints = rng.normal(self._arm.rest_joints, JOINT_NOISE_RAD)
        self._data.qpos[: len(joints)] = self._arm.posture = joints
        asides = scatter_aside(rng, len(task.clutter))
        for name, (x, y, yaw) in zip(task.clutter, asides, strict=True):
            self._fixtures[name].move_to(centre.moved((x, y, 0), (0, 0, yaw)))
        if self._randomizer:
            self._randomizer.draw(placement)
        self.restore(self.scene() | {"half_sizes_m": sizes})

    def scene(self) -> dict[str, Any]:
        """The present state as JSON values, from which `restore` continues exactly."""
        fixtures = {name: part.pose.as_array().tolist() for name, part in self._fixtures.items()}
        return {
            "qpos": self._data.qpos.tolist(),
            "qvel": self._data.qvel.tolist(),
            "warm_start": self._data.qacc_warmstart.tolist(),
            "posture": self._arm.posture.tolist(),
            "fingers": self._arm.gripper.current_action.tolist(),
            "half_sizes_m": {name: box.half_size_m.tolist() for name, box in self._boxes.items()},
        } | ({"fixtures": fixtures} if fixtures else {})

    def restore(self, scene: Mapping[str, Any]) -> None:
        model, data = self._model, self._data
        if (
            len(scene.get("qpos", ())) != model.nq
            or scene["half_sizes_m"].keys() != self._boxes.keys()
            or scene.get("fixtures", {}).keys() != self._fixtures.keys()
        ):
            raise InputError(
                f"This scene is not one of '{self.setup.task}' with this robot. "
                "Simulate the task and robot that the episode was recorded with."
            )
        for name, box in self._boxes.items():
            box.resize(np.array(scene["half_sizes_m"][name]))
        for name, fixture in self._fixtures.items():
            fixture.move_to(Pose.from_array(scene["fixtures"][name]))
        mujoco.mj_setConst(model, data)
        mujoco.mj_resetData(model, data)
        data.qpos, data.qvel = scene["qpos"], scene["qvel"]
        data.qacc_warmstart = scene["warm_start"]
        self._arm.posture = np.array(scene["posture"])
        self._arm.gripper.current_action = np.array(scene["fingers"])
        mujoco.mj_step1(model, data)

    def restore_robot(self, scene: Mapping[str, Any]) -> None:
        """Put the arm and the fingers as they were in `scene`, and leave the objects."""
        # The robot's joints come first in a robosuite model.
        own, count = self.scene(), len(self._arm.joints)
        for key in ("qpos", "qvel", "warm_start"):
            own[key][:count] = scene[key][:count]
        self.restore(own | {key: scene[key] for key in ("posture", "fingers")})

    def home(self) -> None:
        """Put the arm at rest, without a placement's noise, and leave the objects."""
        self.restore_robot(self._at_rest)

    def displace_objects(self, offset_m: ArrayLike) -> None:
        """Offset every object by (x, y) or (x, y, z), as a careless reset of a real table would."""
        offset = np.asarray(offset_m, dtype=np.float64)
        for item in self._objects.values():
            item.move_to(item.pose.moved(np.pad(offset, (0, 3 - len(offset)))))
        mujoco.mj_step1(self._model, self._data)

    def step(self, target: Pose, closed: bool) -> None:
        """Advance one control period."""
        if not target.is_valid():
            raise InputError(
                f"The target {target.as_array()} is not a pose. "
                "Give finite values and a quaternion of unit length."
            )
        self._arm.drive(Pose(target.position + self._base_m, target.quaternion), closed)

    def pose(self) -> Pose:
        return self._in_base(self._arm.pose())

    def below_tool(self) -> np.ndarray:
        """Where a plumb line from the fingers meets a surface (3,). It is for people who steer."""
        start, down = self._arm.pose().position - (0, 0, _FINGERTIPS_M), np.array([0.0, 0.0, -1.0])
        drawn, hit = self._renderer.options.geomgroup, np.zeros(1, np.int32)
        drop_m = mujoco.mj_ray(self._model, self._data, start, down, drawn, 1, -1, hit)
        return start + max(drop_m, 0.0) * down - self._base_m

    def gripper_width_m(self) -> float:
        return self._arm.gripper_width_m()

    def joints(self) -> dict[str, float]:
        """The arm's joint positions and then the gripper's, by robosuite's names."""
        return {name: float(self._data.joint(name).qpos[0]) for name in self._arm.joints}

    def objects(self) -> dict[str, tuple[Pose, np.ndarray]]:
        """Each loose object's pose and half size (3,). For experts and studies, not policies."""
        return {
            name: (self._in_base(free.pose), free.half_size_m) for name, free in self._free.items()
        }

    def body(self, name: str) -> Pose:
        """The pose of any body, by robosuite's name. For experts and studies, not policies."""
        body = self._data.body(name)
        return self._in_base(Pose(body.xpos, np.roll(body.xquat, -1)))

    def success(self) -> bool:
        """robosuite's own verdict on the present state: its reward is sparse."""
        return bool(self.environment.reward(None) > 0)

    def frames(self) -> dict[str, np.ndarray]:
        """An upright uint8 RGB frame (height, width, 3) from each camera, in slot order."""
        return self._frames(self.setup.camera_names)

    def picture(self, camera: str, size: int | tuple[int, int]) -> np.ndarray:
        """A square or (height, width) picture from any camera, in the set-up or not."""
        height, width = (size, size) if isinstance(size, int) else size
        view = parse_camera(camera, self._task.cameras)
        return self._shifted(self._renderer.draw(view.viewpoint, height, width), view)

    def frame_with_depth(self, camera: str, size: tuple[int, int]) -> Frame:
        """A (height, width) frame from any camera, with a RealSense's depth if it has any."""
        view = parse_camera(camera, self._task.cameras)
        color = self._shifted(self._renderer.draw(view.viewpoint, *size), view)
        if not view.has_depth:
            return Frame(color)
        focal_px = self._renderer.intrinsics(view.viewpoint, *size)[0, 0]
        seed = zlib.crc32(camera.encode() + self._data.qpos.tobytes())
        return Frame(color, measured_depth_mm(self._renderer.depth_m(), focal_px, seed))

    def camera_pose(self, camera: str) -> Pose:
        """The true pose of any camera's optical frame. For tests and studies, not for repairs."""
        position, axes = self._renderer.placed(parse_camera(camera, self._task.cameras).viewpoint)
        return self._in_base(Pose(position, Rotation.from_matrix(axes * (1, -1, -1)).as_quat()))

    def observe(
        self, skip: int | None = None, given: Mapping[int, np.ndarray] | None = None
    ) -> Observation:
        """What a policy sees now. The camera at index `skip` is not drawn: its image is black.

        Nor are those whose images are `given`, by index.
        """
        names, given = self.setup.camera_names, given or {}
        frames = self._frames([name for at, name in enumerate(names) if at not in (skip, *given)])
        images = tuple(
            camera.prepare(frames[camera.name])
            if camera.name in frames
            else given.get(index, np.zeros((camera.size, camera.size, 3), np.uint8))
            for index, camera in enumerate(self.setup.cameras)
        )
        return Observation(images, self.pose(), self.gripper_width_m())

    def intrinsics(self, camera: str, size: tuple[int, int] | None = None) -> np.ndarray:
        """The camera matrix (3, 3) of a camera's frames, or of any camera at (height, width)."""
        view = parse_camera(camera, self._task.cameras)
        return self._renderer.intrinsics(view.viewpoint, *(size or self._size(camera)))

    def set_cameras(self, names: Sequence[str]) -> None:
        """Put these cameras in the slots, and leave the scene as it is."""
        self.setup = with_cameras(self.setup, names)
        self._views = parse_cameras(names, self._task.cameras)

    def randomize_scene(self, changes: Sequence[str]) -> None:
        """From the next reset on, draw these of SCENE_CHANGES. Only the first call counts."""
        self._randomizer = self._randomizer or SceneRandomizer(self._model, self._renderer, changes)

    def close(self) -> None:
        self._renderer.close()

    def _frames(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        """Cameras that differ only in their pixel shifts share one drawing."""
        drawings: dict[object, np.ndarray] = {}
        frames = {}
        for name in names:
            view, size = self._views[name], self._size(name)
            key = (view.viewpoint, size)
            if key not in drawings:
                drawings[key] = self._renderer.draw(view.viewpoint, *size)
            frames[name] = self._shifted(drawings[key], view)
        return frames

    def _shifted(self, drawing: np.ndarray, view: View) -> np.ndarray:
        # Seeded by the state, the noise changes even while the arm moves by less than a pixel.
        return shift_pixels(drawing, view.pixel_shifts, seed=zlib.crc32(self._data.qpos.data))

    def _in_base(self, pose: Pose) -> Pose:
        return Pose(pose.position - self._base_m, pose.quaternion)

    def _size(self, name: str) -> tuple[int, int]:
        side = self.setup.cameras[self.setup.camera_names.index(name)].size
        return self.frame_size or (side, side)

    def _open_gripper(self) -> dict[str, Any]:
        """The scene with the fingers open and still. robosuite starts them half closed."""
        mujoco.mj_step1(self._model, self._data)
        pose = self._arm.pose()
        for _ in range(_OPENING_STEPS):
            self._arm.drive(pose, closed=False)
        self._data.qvel = self._data.qacc_warmstart = 0
        return self.scene()
