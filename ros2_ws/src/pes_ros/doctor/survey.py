"""What was seen of a running graph, as plain values."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pes_models.robot.geometry import Pose
from pes_ros.control.driver_checks.controller_watch import ControllerReport


@dataclass(frozen=True)
class Endpoint:
    """A node's publisher or subscription. `kind` is a type such as `sensor_msgs/msg/Image`."""

    node: str
    kind: str
    reliable: bool = True
    latched: bool = False


@dataclass
class MessageLog:
    """Each message's stamp and its age on arrival, and the newest one's content."""

    stamps_s: list[float] = field(default_factory=list)
    ages_s: list[float] = field(default_factory=list)
    newest: Any = None

    def add(self, stamp_s: float, now_s: float, content: Any) -> None:
        self.stamps_s.append(stamp_s)
        self.ages_s.append(now_s - stamp_s)
        self.newest = content

    @property
    def rate_hz(self) -> float:
        stamps = np.unique(self.stamps_s)
        return float((len(stamps) - 1) / np.ptp(stamps)) if len(stamps) > 1 else 0.0

    @property
    def longest_gap_s(self) -> float:
        return float(np.diff(np.unique(self.stamps_s)).max(initial=0.0))


@dataclass
class Survey:
    """What was seen of a graph, by topic as the rig names it. `joints` are then by joint name.

    A pose's content is (pose, frame), a wrench's (force, torque), and a joint's its position.
    `problems` tell why a topic's messages gave nothing to hear. `link_pose` is where tf has
    the link that the arm's controller moves.
    """

    publishers: dict[str, list[Endpoint]] = field(default_factory=dict)
    subscribers: dict[str, list[Endpoint]] = field(default_factory=dict)
    heard: dict[str, MessageLog] = field(default_factory=dict)
    joints: dict[str, dict[str, MessageLog]] = field(default_factory=dict)
    topics: dict[str, list[str]] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    lockstep: bool = False
    controller: ControllerReport | None = None
    link_pose: Pose | None = None


def feedback_topic(action: str) -> str:
    """An action's server shows in the graph as the publisher of this topic."""
    return f"{action}/_action/feedback"
