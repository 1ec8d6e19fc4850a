"""The rig's sections for the arm and the gripper."""

import math
from functools import cached_property
from typing import Annotated, Literal

from pydantic import model_validator
from typing_extensions import Self

from pes_models.files.limits import MAX_OPENING_M, MAX_REACH_M
from pes_models.robot.bounds import Bounds
from pes_models.robot.geometry import Pose
from pes_ros.rig.values import AnyCase, Latency, Placement, RosName, Section, ToolOffset

JointPosition = Annotated[float, Bounds(-10_000, 10_000)]
"""In the joint's own unit, which may be an encoder's counts."""

# As a share of the travel: fingers flex, and a rig's figures are often a datasheet's.
_BEYOND_TRAVEL = 0.3


class Arm(Section):
    """The Cartesian controller, and the frames in which it takes and reports poses."""

    controller: Annotated[Literal["pose_topic", "moveit_servo"], AnyCase] = "pose_topic"
    target_topic: RosName = "arm/target_pose"
    pose_topic: RosName = "arm/current_pose"
    joint_states_topic: RosName = "joint_states"
    joints: tuple[str, ...] = ()
    wrench_topic: RosName | None = None
    servo_node: RosName = "/servo_node"
    controller_name: str | None = None
    controller_manager: RosName | None = "controller_manager"
    program_topic: RosName | None = "io_and_status_controller/robot_program_running"
    command_rate_hz: Annotated[float, Bounds(10, 1000, "Hz")] = 100.0
    command_delay_s: Annotated[float, Bounds(0, 1, "s")] = 0.0
    latency_s: Latency = 0.0
    base_frame: str = "base_link"
    pose_frame: str | None = None
    tool_frame: str | None = None
    commanded_link: str | None = None
    base_from_pose_frame: Placement = Placement()
    measured_to_tool: ToolOffset = ToolOffset()
    commanded_to_tool: ToolOffset = ToolOffset()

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
        return reach_problem("the robot state", reported)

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


def reach_problem(what: str, pose: Pose) -> str | None:
    """The problem, if a position cannot be in metres."""
    if (distance := math.hypot(*pose.position)) <= MAX_REACH_M:
        return None
    return (
        f"{what} is {distance:.0f} from its frame's origin, so its unit is not metres but perhaps "
        "millimetres. Publish it in metres"
    )


def _unless_identity(placement: Placement) -> Pose | None:
    """Poses arrive at up to 1 kHz, so the usual case of no offset must cost nothing."""
    return None if placement.is_identity else placement.pose


class Gripper(Section):
    """How the gripper is commanded, and which joint tells its width."""

    interface: Annotated[
        Literal["topic", "gripper_command", "parallel_gripper_command"], AnyCase
    ] = "topic"
    command: RosName = "gripper/command"
    joint_states_topic: RosName = "joint_states"
    joint: str = "gripper_width"
    open_position: JointPosition = 0.08
    closed_position: JointPosition = 0.0
    max_width_m: Annotated[float, Bounds(0.001, MAX_OPENING_M, "m")] = 0.08
    force_n: Annotated[float, Bounds(0.1, 500, "N")] = 20.0

    @model_validator(mode="after")
    def _has_travel(self) -> Self:
        if self.open_position == self.closed_position:
            raise ValueError("open_position and closed_position must differ")
        return self

    def width_m(self, position: float) -> float:
        return (position - self.closed_position) * self._metres_per_unit

    def problem(self, position: float) -> str | None:
        """Why a position of the joint cannot be used. It continues the joint's name."""
        if not math.isfinite(position):
            return "is not a finite number"
        width_m = self.width_m(position)
        if -_BEYOND_TRAVEL <= width_m / self.max_width_m <= 1 + _BEYOND_TRAVEL:
            return None
        return (
            f"is at {position:.3g}, which would be an opening of {width_m:.3g} m on a gripper of "
            f"{self.max_width_m:g} m. Set gripper.open_position and closed_position in the "
            "joint's own unit, and max_width_m in metres"
        )

    def position(self, width_m: float) -> float:
        return self.closed_position + width_m / self._metres_per_unit

    def command_position(self, closed: bool) -> float:
        return self.closed_position if closed else self.open_position

    @property
    def _metres_per_unit(self) -> float:
        return self.max_width_m / (self.open_position - self.closed_position)
