"""The rig as a whole, with its limits."""

from ipaddress import IPv4Address
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator
from typing_extensions import Self

from pes_models.dataset.episode import Setup
from pes_models.files.limits import MAX_CAMERAS
from pes_models.replay.settings import ReplaySettings
from pes_models.robot.actions import ActionSpec
from pes_models.robot.bounds import Bounds, bounded_values, refusal
from pes_ros.rig.arm import Arm, Gripper
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.teleop import Teleop
from pes_ros.rig.values import AnyCase, Home, Section, Workspace

FORMAT_VERSION = 1
SIM_FRAME_ROWS = (120, 240, 480)
_SHOWN_SIZE = (360, 480)

Timeout = Annotated[float, Bounds(0.01, 5, "s")]
# For as long as one of these runs, the arm can go on moving on old information.
MotionTimeout = Annotated[float, Bounds(0.01, 1, "s", loopback=5)]


class Actions(Section):
    """The action convention: scales, rate and reference."""

    position_scale_m: Annotated[float, Bounds(0.0001, 0.5, "m")] = ActionSpec.position_scale_m
    rotation_scale_rad: Annotated[float, Bounds(0.001, 2, "rad")] = ActionSpec.rotation_scale_rad
    rate_hz: Annotated[float, Bounds(1, 1000, "Hz")] = ActionSpec.rate_hz
    reference: Annotated[Literal["measured", "target"], AnyCase] = "target"

    @property
    def spec(self) -> ActionSpec:
        return ActionSpec(**dict(self))


class Limits(Section):
    """The bounds on the arm's motion and on contact."""

    max_speed_m_s: Annotated[float, Bounds(0.001, 2, "m/s", simulated=5)] = 0.25
    max_acceleration_m_s2: Annotated[float, Bounds(0.01, 20, "m/s^2", simulated=400)] = 2.0
    max_turn_rad_s: Annotated[float, Bounds(0.01, 4, "rad/s", simulated=50)] = 1.0
    max_turn_acceleration_rad_s2: Annotated[float, Bounds(0.05, 50, "rad/s^2", simulated=4000)] = (
        8.0
    )
    max_lead_m: Annotated[float, Bounds(0.001, 0.3, "m", loopback=1)] = 0.08
    max_lead_rad: Annotated[float, Bounds(0.01, 1.5, "rad", loopback=3.2)] = 0.5
    # Below half a turn, the short way back is the way that the wrist came.
    max_angle_from_home_rad: Annotated[float, Bounds(0.1, 3, "rad")] = 2.0
    max_force_n: Annotated[float, Bounds(1, 300, "N")] = 40.0
    max_torque_nm: Annotated[float, Bounds(0.1, 60, "Nm")] = 8.0
    homing_speed_m_s: Annotated[float, Bounds(0.001, 0.5, "m/s")] = 0.05
    homing_turn_rad_s: Annotated[float, Bounds(0.01, 2, "rad/s")] = 0.3
    homing_lift_m: Annotated[float, Bounds(0, 0.5, "m")] = 0.05


class Timeouts(Section):
    """How long each input may be silent or late.

    A camera's is shorter than the source's, so that the message names the camera.
    """

    camera_s: Timeout = 0.15
    state_s: MotionTimeout = 0.15
    gripper_s: Timeout = 0.5
    source_s: Timeout = 0.2
    deadman_s: MotionTimeout = 0.2
    action_age_s: MotionTimeout = 0.2
    clock_skew_s: Annotated[float, Bounds(0.01, 10, "s")] = 1.0
    clock_step_s: Annotated[float, Bounds(0.001, 2, "s")] = 0.1


class Network(Section):
    """Who can find the graph."""

    discovery: Annotated[Literal["loopback", "localhost", "subnet"], AnyCase] = "localhost"
    peers: tuple[IPv4Address, ...] = ()
    domain_id: Annotated[int | None, Bounds(0, 232)] = None

    @model_validator(mode="after")
    def _peers_can_be_reached(self) -> Self:
        if self.peers and self.discovery == "loopback":
            raise ValueError("loopback reaches no peers. Set discovery to localhost")
        return self

    @property
    def spans_machines(self) -> bool:
        return bool(self.peers) or self.discovery == "subnet"


class Simulation(Section):
    """The simulator that stands in for this rig."""

    task: Annotated[str, AnyCase] = "lift"
    robot: str = "Panda"
    render_quality: Annotated[Literal["fast", "full"], AnyCase] = "fast"
    delay_s: Annotated[float, Bounds(0, 2, "s")] = 0.0
    start_at_home: bool = False
    operator: bool = False


class Rig(Section):
    """One set-up: its cameras, arm, gripper, teleop device and limits."""

    format_version: Annotated[int, Bounds(0, FORMAT_VERSION)] = FORMAT_VERSION
    task: str = "task"
    simulated: bool = False
    cameras: tuple[RigCamera, ...] = Field(min_length=1, max_length=MAX_CAMERAS)
    arm: Arm = Arm()
    gripper: Gripper = Gripper()
    teleop: Teleop = Teleop()
    deadman: bool = True
    workspace: Workspace | None = None
    home: Home | None = None
    actions: Actions = Actions()
    limits: Limits = Limits()
    timeouts: Timeouts = Timeouts()
    replay: ReplaySettings = ReplaySettings()
    network: Network = Network()
    sim: Simulation = Simulation()

    @model_validator(mode="before")
    @classmethod
    def _known_version(cls, values: Any) -> Any:
        """Checked first: a newer file's unknown keys would otherwise hide the cause."""
        version = values.get("format_version") if isinstance(values, dict) else None
        if str(version).isdigit() and int(str(version)) > FORMAT_VERSION:
            raise ValueError(
                f"it has format_version {version}, but this release reads up to "
                f"{FORMAT_VERSION}. Upgrade perception_stitching"
            )
        return values

    @field_validator("cameras")
    @classmethod
    def _distinct_cameras(cls, cameras: tuple[RigCamera, ...]) -> tuple[RigCamera, ...]:
        for key in ("ros_name", "serial", "topic", "depth_topic"):
            values = [getattr(camera, key) for camera in cameras if getattr(camera, key)]
            if repeated := {value for value in values if values.count(value) > 1}:
                raise ValueError(f"two cameras share '{repeated.pop()}'. Give each its own")
        return cameras

    @field_validator("cameras")
    @classmethod
    def _no_shift_twice(
        cls, cameras: tuple[RigCamera, ...], known: ValidationInfo
    ) -> tuple[RigCamera, ...]:
        if not known.data.get("simulated"):
            return cameras
        return tuple(camera.shifted_once() for camera in cameras)

    @model_validator(mode="after")
    def _within_its_own_bounds(self) -> Self:
        loopback = self.network.discovery == "loopback"
        problems = {
            at: problem
            for at, bounds, value in bounded_values(self)
            if (problem := bounds.problem(value, self.simulated, loopback))
        }
        if problems:
            raise refusal(problems)
        return self

    @model_validator(mode="after")
    def _home_is_in_the_workspace(self) -> Self:
        if self.home and self.workspace and self.workspace.distance_m(self.home.pose.position):
            raise ValueError("home lies outside the workspace. Teach both again with `pes teach`")
        return self

    def detailed(self, camera: RigCamera, rows: int = SIM_FRAME_ROWS[-1]) -> RigCamera:
        """The camera with frames that are fine enough to locate it, or to restore its view.

        That is the camera itself, unless it is simulated at a policy's small size. The simulator
        then also draws it larger on request, with at least `rows` rows if it can.
        """
        coarse = min(camera.height, camera.width) < SIM_FRAME_ROWS[-1]
        if not (self.simulated and coarse) or camera.crop or camera.intrinsics:
            return camera
        rows = next((one for one in SIM_FRAME_ROWS if one >= rows), SIM_FRAME_ROWS[-1])
        return camera.simulated_at(rows, rows * 4 // 3)

    def shown(self, camera: RigCamera) -> RigCamera:
        """The camera with frames for a person to look at, which a simulator draws in spare time."""
        if self.detailed(camera) == camera:
            return camera
        shown = camera.simulated_at(*_SHOWN_SIZE)
        return shown.changed(topic=f"cameras/{camera.ros_name}/shown", depth=False)

    @property
    def stands_in_for_operator(self) -> bool:
        """Whether the simulator starts episodes, arms the gate after each, and judges."""
        return self.simulated and not self.sim.operator

    @property
    def setup(self) -> Setup:
        """What the episodes that this rig records are labelled with."""
        cameras = tuple(camera.input for camera in self.cameras)
        if not self.simulated:
            return Setup(self.task, cameras, self.actions.spec)
        sim = self.sim
        return Setup(sim.task, cameras, self.actions.spec, sim.robot, sim.render_quality)
