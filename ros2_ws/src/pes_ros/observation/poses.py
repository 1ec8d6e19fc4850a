"""The arm's poses, from whichever type of message its driver puts them in."""

import math
from bisect import bisect_right
from typing import Any, NamedTuple

from pes_models.errors import suggestion
from pes_models.robot.geometry import Pose
from pes_ros.message_fields import frame_name, pose_of, stamp_of
from pes_ros.observation.stamps import OVERTAKEN_S
from pes_ros.observation.transforms import Chain, TransformTree
from pes_ros.rig.arm import Arm

TF = "tf2_msgs/msg/TFMessage"
STAMPED_POSE_TYPES = (
    "geometry_msgs/msg/PoseStamped",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "geometry_msgs/msg/TransformStamped",
    "nav_msgs/msg/Odometry",
)
BARE_POSE_TYPES = (
    "geometry_msgs/msg/Pose",
    "geometry_msgs/msg/PoseWithCovariance",
    "geometry_msgs/msg/Transform",
)
POSE_TYPES = (*STAMPED_POSE_TYPES, TF, *BARE_POSE_TYPES)


class PoseReport(NamedTuple):
    """A pose as the driver reports it, before the rig's offsets."""

    pose: Pose
    frame: str
    stamp_s: float


class PoseReader:
    """Turns the messages of `arm.pose_topic` into reports.

    Attributes:
        tree: What tf has told. The caller adds the static transforms.
        tool_frame: The frame that is followed, where messages name one.
        problem: Why messages give no poses, if they do not.
    """

    def __init__(self, arm: Arm) -> None:
        self.tree = TransformTree()
        self.tool_frame = frame_name(arm.tool_frame or "")
        self.problem: str | None = None
        self._arm = arm
        self._chain: Chain | None = None
        self._shape = -1
        self._told_s = -math.inf

    def read(self, message: Any, arrival_s: float) -> list[PoseReport]:
        """A message without a header is stamped with `arrival_s`."""
        if hasattr(message, "transforms"):
            self.tree.add(message)
            return self._from_tree()
        if not hasattr(message, "header"):
            return [PoseReport(pose_of(message), "", arrival_s)]
        if not self._is_the_tool(frame_name(getattr(message, "child_frame_id", ""))):
            return []
        return [PoseReport(pose_of(message), message.header.frame_id, stamp_of(message))]

    def _is_the_tool(self, frame: str) -> bool:
        self.tool_frame = self.tool_frame or frame
        is_followed = frame in ("", self.tool_frame)
        if not self._arm.tool_frame:
            if not is_followed:
                self._cannot_choose([self.tool_frame, frame])
            return self.problem is None
        if is_followed:
            self._told_s, self.problem = 0.0, None
        elif self._told_s < 0:
            self.problem = (
                f"it gives the pose of '{frame}', not '{self.tool_frame}'. Correct arm.tool_frame"
            )
        return is_followed

    def _from_tree(self) -> list[PoseReport]:
        """A report for each new stamp of a link, as soon as all other links have reached it."""
        if self._shape != self.tree.shape:
            self._shape, self._chain = self.tree.shape, self.find_chain()
        if (chain := self._chain) is None:
            return []
        self.problem = _out_of_step(chain)
        if (newest_s := chain.newest_s) == self._told_s:
            return []
        stamps_s = {newest_s}
        for link in chain.moving if math.isfinite(self._told_s) else ():
            first, end = (bisect_right(link.stamps_s, at_s) for at_s in (self._told_s, newest_s))
            stamps_s.update(link.stamps_s[first:end])
        self._told_s, frame = newest_s, self._arm.frames.pose_frame
        poses = ((chain.at(stamp_s), stamp_s) for stamp_s in sorted(stamps_s))
        return [PoseReport(pose, frame, stamp_s) for pose, stamp_s in poses if pose]

    def find_chain(self) -> Chain | None:
        """The links between the rig's frame and the tool. Without them, `problem` says why."""
        base, frames = self._arm.frames.pose_frame, self.tree.frames
        if base not in frames:
            hint = suggestion(base, frames).rstrip(".")
            self.problem = (
                f"tf has no frame '{base}'. Check arm.base_frame, and that the static transforms "
                f"are there. {hint}"
            )
            return None
        if not self._arm.tool_frame:
            tips = self.tree.tips(base)
            # Once chosen, it never changes: the pose would jump.
            if len(tips) != 1 or self.tool_frame not in ("", *tips):
                self._cannot_choose([self.tool_frame, *tips])
                return None
            self.tool_frame = tips[0]
        chain = self.tree.chain(base, self.tool_frame)
        if chain is None or not chain.moving:
            hint = suggestion(self.tool_frame, frames).rstrip(".")
            self.problem = (
                f"tf has no moving chain from '{base}' to '{self.tool_frame}'. Check "
                f"arm.tool_frame, and that the static transforms are there. {hint}"
            )
            return None
        return chain

    def _cannot_choose(self, frames: list[str]) -> None:
        if choices := sorted(set(frames) - {""}):
            self.problem = f"the tool may be {' or '.join(choices)}. Set arm.tool_frame"
        else:
            self.problem = (
                f"tf has no frame that moves in '{self._arm.frames.pose_frame}'. Check that the "
                "static transforms are there, or set arm.tool_frame"
            )


def _out_of_step(chain: Chain) -> str | None:
    links = sorted(chain.moving, key=lambda link: link.stamps_s[-1])
    oldest, newest = links[0], links[-1]
    if (behind_s := newest.stamps_s[-1] - oldest.stamps_s[-1]) <= OVERTAKEN_S:
        return None
    return (
        f"the transform to '{oldest.child}' is stamped {behind_s:.2f} s before that to "
        f"'{newest.child}'. Publish both steadily with ROS time, and fixed links as static"
    )
