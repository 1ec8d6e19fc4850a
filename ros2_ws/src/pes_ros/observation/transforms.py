"""tf's tree of frames, for live topics and bags alike. It needs no tf2 library."""

import math
import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from typing import Any

from pes_models.robot.geometry import Pose
from pes_ros.message_fields import frame_name, pose_of, stamp_of
from pes_ros.observation.stamps import OVERTAKEN_S

_KEPT = 1000
_ATTACHMENT = re.compile(r"cam|optical|finger|knuckle|sensor|ft_frame", re.IGNORECASE)


@dataclass(eq=False)
class Link:
    """A frame's recent poses in its parent, by stamp. A static link has one, for all time."""

    parent: str
    child: str
    static: bool
    stamps_s: list[float] = field(default_factory=list)
    poses: list[Pose] = field(default_factory=list)

    def add(self, stamp_s: float, pose: Pose) -> None:
        stamps_s = self.stamps_s
        if self.static or (stamps_s and stamp_s < stamps_s[-1] - OVERTAKEN_S):
            del stamps_s[:], self.poses[:]
        elif len(stamps_s) > 2 * _KEPT:
            del stamps_s[:_KEPT], self.poses[:_KEPT]
        place = slice(bisect_left(stamps_s, stamp_s), bisect_right(stamps_s, stamp_s))
        stamps_s[place], self.poses[place] = [stamp_s], [pose]

    def at(self, stamp_s: float) -> Pose | None:
        """The interpolated pose, or None outside the time that is known."""
        if self.static:
            return self.poses[0]
        after = bisect_left(self.stamps_s, stamp_s)
        if after == len(self.stamps_s) or stamp_s < self.stamps_s[0]:
            return None
        if self.stamps_s[after] == stamp_s:
            return self.poses[after]
        old_s, new_s = self.stamps_s[after - 1 : after + 1]
        old, new = self.poses[after - 1 : after + 1]
        if not (old.is_valid() and new.is_valid()):
            return new if old.is_valid() else old
        share = (stamp_s - old_s) / (new_s - old_s)
        translation, rotvec = old.offset_to(new)
        return old.moved(share * translation, share * rotvec)


@dataclass(frozen=True)
class Chain:
    """The links from two frames' common ancestor down to each of them."""

    to_parent: tuple[Link, ...]
    to_child: tuple[Link, ...]

    @property
    def moving(self) -> list[Link]:
        return [link for link in (*self.to_parent, *self.to_child) if not link.static]

    @property
    def newest_s(self) -> float:
        """The last instant for which every link is known."""
        return min((link.stamps_s[-1] for link in self.moving), default=math.inf)

    def at(self, stamp_s: float) -> Pose | None:
        """`parent_from_child`. A link that is no valid pose is given as it is, to be refused."""
        ends = []
        for links in (self.to_parent, self.to_child):
            end = Pose()
            for link in links:
                if (pose := link.at(stamp_s)) is None or not pose.is_valid():
                    return pose
                end = end @ pose
            ends.append(end)
        return ends[0].inverse() @ ends[1] if self.to_parent else ends[1]


class TransformTree:
    """The tree of tf frames. `shape` counts the changes of which frame hangs on which."""

    def __init__(self) -> None:
        self.shape = 0
        self._links: dict[str, Link] = {}

    def add(self, message: Any, static: bool = False) -> None:
        """Take a TFMessage."""
        for transform in message.transforms:
            parent = frame_name(transform.header.frame_id)
            child = frame_name(transform.child_frame_id)
            if not (parent and child) or parent == child:
                continue  # tf2 ignores these too.
            link = self._links.get(child)
            if link is None or (link.parent, link.static) != (parent, static):
                link = self._links[child] = Link(parent, child, static)
                self.shape += 1
            link.add(stamp_of(transform), pose_of(transform))

    @property
    def frames(self) -> list[str]:
        return sorted({*self._links, *(link.parent for link in self._links.values())})

    def chain(self, parent: str, child: str) -> Chain | None:
        (root, first), (other_root, second) = self._from_root(parent), self._from_root(child)
        if root != other_root:
            return None
        shared = len(set(first) & set(second))
        return Chain(tuple(first[shared:]), tuple(second[shared:]))

    def lookup(self, parent: str, child: str, stamp_s: float | None = None) -> Pose | None:
        """`parent_from_child` at a stamp, or else at the newest. None if that is not known."""
        chain = self.chain(parent, child)
        pose = chain and chain.at(chain.newest_s if stamp_s is None else stamp_s)
        return pose if pose and pose.is_valid() else None

    def tips(self, base: str) -> list[str]:
        """The ends of the branches that move, once sensors and fingers are taken off."""
        reached = {}
        for frame in self._links:
            chain = self.chain(base, frame)
            if chain and any(not link.static for link in chain.to_child):
                names = [link.child for link in chain.to_child]
                if not any(map(_ATTACHMENT.search, names)):
                    reached[frame] = self._links[frame].parent
        return sorted(reached.keys() - reached.values())

    def _from_root(self, frame: str) -> tuple[str, list[Link]]:
        frame, links = frame_name(frame), {}
        while frame in self._links and frame not in links:
            links[frame] = self._links[frame]
            frame = links[frame].parent
        return frame, [*reversed(links.values())]


def static_topic(topic: str) -> str:
    """Where the fixed links of the tf on `topic` are. A namespace remaps the two together."""
    return f"{topic}_static" if is_tf_topic(topic) else "/tf_static"


def is_tf_topic(topic: str) -> bool:
    """Whether a topic is tf, in any namespace."""
    return topic.rpartition("/")[2] == "tf"
