"""The rig's sections for the arm and the gripper."""

from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pes_models.geometry import Pose
from pes_ros.rig.values import AnyCase, Placement, Positive, RosName, Section


class Arm(Section):
    """The Cartesian controller, and the frames in which it takes and reports poses."""

    controller: Annotated[Literal["pose_topic", "moveit_servo"], AnyCase] = "pose_topic"
    target_topic: RosName = "arm/target_pose"
    pose_topic: RosName = "arm/current_pose"
    joint_states_topic: RosName = "joint_states"
    joints: tuple[str, ...] = ()
    wrench_topic: RosName | None = None
    servo_node: RosName = "/servo_node"
    command_rate_hz: float = Field(default=100.0, ge=10, le=1000)
    latency_s: float = Field(default=0.0, ge=0, le=0.5)
    base_frame: str = "base_link"
    pose_frame: str | None = None
    tool_frame: str | None = None
    base_from_pose_frame: Placement = Placement()
    measured_to_tool: Placement = Placement()
    commanded_to_tool: Placement = Placement()

    @model_validator(mode="after")
    def _distinct_topics(self) -> Self:
        if self.target_topic.lstrip("/") == self.pose_topic.lstrip("/"):
            raise ValueError("target_topic and pose_topic must differ")
        return self

    @cached_property
    def frames(self) -> "ArmFrames":
        return ArmFrames(self)


class ArmFrames:
    """Converts between the tool pose in the base frame and the driver's own poses."""

    def __init__(self, arm: Arm) -> None:
        self.pose_frame = (arm.pose_frame or arm.base_frame).removeprefix("/")
        self._base_from_reported = _unless_identity(arm.base_from_pose_frame)
        self._measured_from_tool = _unless_identity(arm.measured_to_tool)
        self._commanded_from_tool = _unless_identity(arm.commanded_to_tool)

    def problem(self, reported: Pose, frame: str) -> str | None:
        """Why a pose from the driver cannot be used. One that names no frame is in the rig's."""
        if frame.removeprefix("/") not in ("", self.pose_frame):
            return (
                f"the robot state is in frame '{frame}', but the rig expects '{self.pose_frame}'. "
                "Set arm.pose_frame and arm.base_from_pose_frame"
            )
        if not reported.is_valid():
            return "the robot state holds a non-finite value or a non-unit quaternion"
        return None

    def tool_from_report(self, reported: Pose) -> Pose:
        pose = self._base_from_reported @ reported if self._base_from_reported else reported
        return pose @ self._measured_from_tool if self._measured_from_tool else pose

    def report_from_tool(self, tool: Pose) -> Pose:
        pose = tool @ self._measured_from_tool.inverse() if self._measured_from_tool else tool
        return self._base_from_reported.inverse() @ pose if self._base_from_reported else pose

    def command_from_tool(self, tool: Pose) -> Pose:
        return tool @ self._commanded_from_tool.inverse() if self._commanded_from_tool else tool

    def tool_from_command(self, command: Pose) -> Pose:
        return command @ self._commanded_from_tool if self._commanded_from_tool else command


def _unless_identity(placement: Placement) -> Pose | None:
    """Poses arrive at up to 1 kHz, so the usual case of no offset must cost nothing."""
    return None if placement == Placement() else placement.pose


class Gripper(Section):
    """How the gripper is commanded, and which joint tells its width."""

    interface: Annotated[
        Literal["topic", "gripper_command", "parallel_gripper_command"], AnyCase
    ] = "topic"
    command: RosName = "gripper/command"
    joint_states_topic: RosName = "joint_states"
    joint: str = "gripper_width"
    open_position: float = 0.08
    closed_position: float = 0.0
    max_width_m: Positive = 0.08
    force_n: Positive = 20.0

    @model_validator(mode="after")
    def _has_travel(self) -> Self:
        if self.open_position == self.closed_position:
            raise ValueError("open_position and closed_position must differ")
        return self

    def width_m(self, position: float) -> float:
        return (position - self.closed_position) * self._metres_per_unit

    def position(self, width_m: float) -> float:
        return self.closed_position + width_m / self._metres_per_unit

    def command_position(self, closed: bool) -> float:
        return self.closed_position if closed else self.open_position

    @property
    def _metres_per_unit(self) -> float:
        return self.max_width_m / (self.open_position - self.closed_position)
