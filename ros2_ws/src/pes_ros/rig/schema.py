"""The rig as a whole, with its limits."""

from ipaddress import IPv4Address
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from pes_models.actions import ActionSpec
from pes_models.episode import Setup
from pes_models.limits import MAX_CAMERAS
from pes_models.replay_settings import ReplaySettings
from pes_ros.rig.arm import Arm, Gripper
from pes_ros.rig.camera import RigCamera
from pes_ros.rig.teleop import Teleop
from pes_ros.rig.values import AnyCase, Home, NonNegative, Positive, Section, Workspace

FORMAT_VERSION = 1


class Actions(Section):
    position_scale_m: Positive = ActionSpec.position_scale_m
    rotation_scale_rad: Positive = ActionSpec.rotation_scale_rad
    rate_hz: Positive = ActionSpec.rate_hz
    reference: Annotated[Literal["measured", "target"], AnyCase] = "target"

    @property
    def spec(self) -> ActionSpec:
        return ActionSpec(**dict(self))


class Limits(Section):
    max_speed_m_s: Positive = 0.25
    max_acceleration_m_s2: Positive = 2.0
    max_turn_rad_s: Positive = 1.0
    max_turn_acceleration_rad_s2: Positive = 8.0
    max_lead_m: Positive = 0.08
    max_lead_rad: Positive = 0.5
    max_force_n: Positive = 40.0
    max_torque_nm: Positive = 8.0
    homing_speed_m_s: Positive = 0.05
    homing_turn_rad_s: Positive = 0.3
    homing_lift_m: NonNegative = 0.05


class Timeouts(Section):
    """A camera's is shorter than the source's, so that the message names the camera."""

    camera_s: Positive = 0.15
    state_s: Positive = 0.15
    gripper_s: Positive = 0.5
    source_s: Positive = 0.2
    deadman_s: Positive = 0.2
    action_age_s: Positive = 0.2
    clock_skew_s: Positive = 1.0
    clock_step_s: Positive = 0.1


class Network(Section):
    discovery: Annotated[Literal["loopback", "localhost", "subnet"], AnyCase] = "localhost"
    peers: tuple[IPv4Address, ...] = ()
    domain_id: int | None = Field(default=None, ge=0, le=232)

    @model_validator(mode="after")
    def _peers_can_be_reached(self) -> Self:
        if self.peers and self.discovery == "loopback":
            raise ValueError("loopback reaches no peers. Set discovery to localhost")
        return self


class Simulation(Section):
    """The simulator that stands in for this rig."""

    task: Annotated[str, AnyCase] = "lift"
    robot: str = "Panda"
    render_quality: Annotated[Literal["fast", "full"], AnyCase] = "fast"
    delay_s: NonNegative = 0.0
    start_at_home: bool = False


class Rig(Section):
    format_version: int = FORMAT_VERSION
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
        for key in ("ros_name", "serial", "topic"):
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
    def _home_is_in_the_workspace(self) -> Self:
        if self.home and self.workspace and self.workspace.distance_m(self.home.pose.position):
            raise ValueError("home lies outside the workspace. Teach both again with `pes teach`")
        return self

    @property
    def setup(self) -> Setup:
        """What the episodes that this rig records are labelled with."""
        cameras = tuple(camera.input for camera in self.cameras)
        if not self.simulated:
            return Setup(self.task, cameras, self.actions.spec)
        sim = self.sim
        return Setup(sim.task, cameras, self.actions.spec, sim.robot, sim.render_quality)
