"""The arm's poses in a bag, from a topic of poses or from tf."""

import zlib
from array import array
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from pes_models.exchange.importer import FieldError
from pes_models.robot.geometry import Pose
from pes_ros.bags.clock.timing import Clock
from pes_ros.bags.rig_topics import find_topic
from pes_ros.bags.storage import message_types
from pes_ros.bags.storage.bag import Bag, Topic
from pes_ros.message_fields import frame_name, pose_of
from pes_ros.observation.poses import PoseReader
from pes_ros.observation.transforms import Link, static_topic
from pes_ros.rig.arm import Arm
from pes_ros.rig.schema import Rig


@dataclass(frozen=True, eq=False)
class PoseTrack:
    """The driver's poses (N, 7), before the rig's offsets, and their times (N,)."""

    name: str
    times_s: np.ndarray
    poses: np.ndarray


class TopicPoses:
    """The arm's poses on a topic of poses.

    `topics` are what must be timed: here, the messages that tell of the tool.
    """

    def __init__(self, bag: Bag, topic: Topic, arm: Arm) -> None:
        reader, indexes, values = PoseReader(arm), [], array("d")
        for index, message in enumerate(bag.messages(topic)):
            for pose, frame, _ in reader.read(message, 0.0):
                if problem := arm.frames.problem(pose, frame):
                    raise FieldError(
                        topic.name, f"cannot be used at message {index + 1}: {problem}"
                    )
                indexes.append(index)
                values.extend(pose.as_array())
        if reader.problem:
            raise FieldError(topic.name, f"cannot be used: {reader.problem}")
        self.topics = [topic.part(indexes)]
        self._poses = np.frombuffer(values).reshape(-1, 7)

    def track(self, clock: Clock) -> PoseTrack:
        return PoseTrack(self.topics[0].name, clock.times_s(self.topics[0]), self._poses)


class TransformPoses:
    """The arm's poses in tf.

    Each link that moves is one of `topics`, as each may have a clock of its own.
    """

    def __init__(self, bag: Bag, topic: Topic, rig: Rig, remarks: list[str]) -> None:
        self._name, self._rig = topic.name, rig
        reader = PoseReader(rig.arm)
        static = find_topic(bag, static_topic(topic.name))
        for message in bag.messages(static) if static and static.kind == message_types.TF else ():
            reader.tree.add(message, static=True)
        sent: dict[str, tuple[array, array]] = defaultdict(lambda: (array("q"), array("d")))
        for index, message in enumerate(bag.messages(topic)):
            reader.tree.add(message)
            for transform in message.transforms:
                marks, values = sent[frame_name(transform.child_frame_id)]
                stamp, pose = transform.header.stamp, pose_of(transform).as_array()
                marks.extend((index, stamp.sec * 10**9 + stamp.nanosec, zlib.crc32(pose.tobytes())))
                values.extend(pose)
        if (chain := reader.find_chain()) is None:
            raise FieldError(topic.name, f"cannot be used: {reader.problem}")
        if not rig.arm.tool_frame:
            remarks.append(
                f"the tool is taken to be tf's frame '{reader.tool_frame}'. Set arm.tool_frame "
                "for another"
            )
        self._chain = chain
        self._links: dict[Link, tuple[Topic, np.ndarray]] = {}
        for link in chain.moving:
            marks, values = sent[link.child]
            indexes, stamp_ns, checksums = np.frombuffer(marks, np.int64).reshape(-1, 3).T
            name = f"{topic.name} ({link.child})"
            part = replace(topic.part(indexes), name=name, stamp_ns=stamp_ns, checksums=checksums)
            self._links[link] = (part, np.frombuffer(values).reshape(-1, 7))
        # A calibration that is sent again now and then is a fixed link, whatever its topic.
        fastest = max(part.count for part, _ in self._links.values())
        for link, (part, poses) in list(self._links.items()):
            if part.count < fastest / 2 and not np.ptp(poses, axis=0).any():
                link.static = True
                del self._links[link]
        self.topics = [part for part, _ in self._links.values()]

    def track(self, clock: Clock) -> PoseTrack:
        """A pose at each time of a link. The others are interpolated, but not over a silence."""
        for link, (part, poses) in self._links.items():
            times_s, firsts = np.unique(clock.times_s(part), return_index=True)
            link.stamps_s, link.poses = times_s.tolist(), [*map(Pose.from_array, poses[firsts])]
        times_s = np.unique(np.concatenate([link.stamps_s for link in self._links]))
        for link in self._links:
            times_s = times_s[_covered(times_s, link.stamps_s, self._rig.timeouts.state_s)]
        if not len(times_s):
            names = " and ".join(link.child for link in self._links)
            raise FieldError(self._name, f"has no instant with transforms to all of {names}")
        composed = [self._pose_at(time_s).as_array() for time_s in times_s.tolist()]
        return PoseTrack(self._name, times_s, np.array(composed))

    def _pose_at(self, time_s: float) -> Pose:
        pose = self._chain.at(time_s)
        assert pose, "every link covers this time"
        if problem := self._rig.arm.frames.problem(pose, ""):
            raise FieldError(self._name, f"cannot be used at stamp {time_s:.3f}: {problem}")
        return pose


def read_poses(bag: Bag, topic: Topic, rig: Rig, remarks: list[str]) -> TopicPoses | TransformPoses:
    """Read the arm's poses, whatever the topic's type."""
    if topic.kind == message_types.TF:
        return TransformPoses(bag, topic, rig, remarks)
    return TopicPoses(bag, topic, rig.arm)


def _covered(times_s: np.ndarray, stamps_s: list[float], longest_gap_s: float) -> np.ndarray:
    bounds_s = np.array([-np.inf, *stamps_s, np.inf])
    before_s = bounds_s[np.searchsorted(bounds_s, times_s, side="right") - 1]
    return bounds_s[np.searchsorted(bounds_s, times_s)] - before_s <= longest_gap_s
