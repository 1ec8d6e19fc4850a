"""Plays a bag's sensors through the live nodes' assembler and pacer."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from pes_models.errors import InputError, suggestion
from pes_models.exchange.source import FieldError, limited
from pes_models.limits import require_episode, require_frame
from pes_ros.bags import kinds
from pes_ros.bags.bag import Bag, Topic
from pes_ros.bags.gaps import gap_remarks, require_rate
from pes_ros.bags.rig_topics import SensorTopics
from pes_ros.bags.timing import Clock
from pes_ros.control.commands import Instant
from pes_ros.message_fields import joints_of, pose_of
from pes_ros.observation.assembler import Assembler, Snapshot
from pes_ros.observation.pacing import RealTimePacer
from pes_ros.observation.stream import Stream
from pes_ros.rig.schema import Rig
from pes_ros.sessions.take import Take

_PACE_SETTING_PERIODS = 1.1


class Playback:
    """`rig` has the cameras to keep, and `whole` those that set the pace.

    So the steps do not depend on which cameras are kept, and two imports of one bag pair up.
    """

    def __init__(self, bag: Bag, topics: SensorTopics, clock: Clock, rig: Rig, whole: Rig) -> None:
        self._bag, self._topics, self._rig = bag, topics, rig
        self._kept = Assembler(rig)
        self._paced = Assembler(
            whole.changed(cameras=[one for one in whole.cameras if one.name in topics.cameras])
        )
        state = [topics.pose, topics.gripper] + ([topics.joints] if topics.joints else [])
        # In the order of the assembler's streams.
        self._stream_topics = [*topics.cameras.values(), *state]
        self._times_s = {one: clock.times_s(one) for one in dict.fromkeys(self._stream_topics)}
        self._heard_s: list[list[float]] = [[] for _ in self._stream_topics]
        self._joint_names: set[str] = set()

    def record(self, window_s: tuple[float, float], remarks: list[str]) -> tuple[Take, list[float]]:
        """The steps that fall due within the window, and the time at which each did."""
        first_s = max(window_s[0], min(times.min() for times in self._times_s.values()))
        last_s = min(window_s[1], max(times.max() for times in self._times_s.values()))
        self._require_size(window_s)
        take, due_s = Take(self._rig), []
        for now_s, stamp_s in self._ticks():
            if window_s[0] <= now_s < window_s[1]:
                take.add(self._snapshot(stamp_s))
                due_s.append(now_s)
        self._require_steps(take)
        steps_s = np.array([snapshot.stamp_s for snapshot in take.snapshots])
        streams = zip(self._stream_topics, self._heard_s, self._paced.streams, strict=True)
        for topic, heard_s, stream in streams:
            span_s = (first_s, last_s)
            remarks += gap_remarks(topic.name, np.array(heard_s), stream.timeout_s, span_s, steps_s)
        require_rate(steps_s, self._rig.actions.rate_hz, self._topics.pose.name)
        return take, due_s

    def _ticks(self) -> Iterator[tuple[float, float]]:
        """Each control tick's time, and the instant that it shows."""
        topics, streams = list(self._times_s), self._paced.streams
        times_s = np.concatenate(list(self._times_s.values()))
        numbers = np.repeat(np.arange(len(topics)), [topic.count for topic in topics])
        indexes = np.concatenate([np.arange(topic.count) for topic in topics])
        order = np.argsort(times_s, kind="stable")
        pacer, started = RealTimePacer(self._paced, self._rig.actions.spec.period_s), False
        pace_setters = self._pace_setters()
        for at, next_s in zip(order, np.append(times_s[order[1:]], math.inf), strict=True):
            now_s = float(times_s[at])
            self._add(topics[numbers[at]], int(indexes[at]), Instant(now_s, now_s))
            if next_s == now_s:
                continue
            for stream, heard_s in zip(streams, self._heard_s, strict=True):
                if stream.received_s == now_s:
                    heard_s.append(now_s)
            if started and not all(camera.period_s for camera in pace_setters):
                continue
            while (stamp_s := pacer.next_stamp(now_s)) is not None:
                started = True
                yield now_s, stamp_s

    def _pace_setters(self) -> list[Stream[Any]]:
        """A live pacer has long known these cameras' rates. This one must wait to learn them."""
        longest_s = _PACE_SETTING_PERIODS * self._rig.actions.spec.period_s
        return [
            self._paced.cameras[name]
            for name, topic in self._topics.cameras.items()
            if topic.count > 1 and np.median(np.diff(self._times_s[topic])) < longest_s
        ]

    def _add(self, topic: Topic, index: int, now: Instant) -> None:
        if topic.kind == kinds.POSE:
            self._add_pose(topic, index, now)
        elif topic.kind == kinds.JOINTS:
            self._add_joints(topic, index, now)
        for name, camera_topic in self._topics.cameras.items():
            if camera_topic is topic:
                self._paced.add_image(name, None, now.stamp_s, now)
                if name in self._kept.cameras:
                    self._kept.add_image(
                        name, read_image(self._bag, topic, index), now.stamp_s, now
                    )

    def _add_pose(self, topic: Topic, index: int, now: Instant) -> None:
        message = self._bag.message(topic, index)
        pose, frame = pose_of(message), message.header.frame_id
        if problem := self._rig.arm.frames.problem(pose, frame):
            raise FieldError(topic.name, f"cannot be used at message {index + 1}: {problem}")
        for assembler in (self._kept, self._paced):
            assembler.add_pose(pose, frame, now.stamp_s, now)

    def _add_joints(self, topic: Topic, index: int, now: Instant) -> None:
        positions = joints_of(self._bag.message(topic, index))
        self._joint_names.update(positions)
        for joint in (self._rig.gripper.joint, *self._rig.arm.joints):
            if not math.isfinite(positions.get(joint, 0.0)):
                problem = f"holds a NaN or an infinity for '{joint}' at message {index + 1}"
                raise FieldError(topic.name, problem)
        for assembler in (self._kept, self._paced):
            assembler.add_joints(positions, now.stamp_s, now)

    def _snapshot(self, stamp_s: float) -> Snapshot:
        try:
            return self._kept.snapshot(stamp_s)
        except InputError as error:
            for name, stream in self._kept.cameras.items():
                if (cause := str(error).removeprefix(f"{stream.name}: ")) != str(error):
                    problem = f"cannot be used at stamp {stamp_s:.3f}: {cause.rstrip('.')}"
                    raise FieldError(self._topics.cameras[name].name, problem) from error
            raise

    def _require_size(self, window_s: tuple[float, float]) -> None:
        span_s = min(np.ptp(times.clip(*window_s)) for times in self._times_s.values())
        steps = min(span_s * self._rig.actions.rate_hz + 1, sum(map(len, self._times_s.values())))
        with limited(self._topics.pose.name) as where:
            require_episode(int(steps), (one.size for one in self._rig.cameras), where)

    def _require_steps(self, take: Take) -> None:
        rig, topics = self._rig, self._topics
        wanted = [(rig.gripper.joint, topics.gripper, "gripper.joint")]
        wanted += [
            (joint, topics.joints or topics.gripper, "arm.joints") for joint in rig.arm.joints
        ]
        for joint, topic, key in wanted:
            if joint not in self._joint_names:
                choices = suggestion(joint, sorted(self._joint_names))[:-1]
                problem = f"has no position for '{joint}'. Set {key} in the rig. {choices}"
                raise FieldError(topic.name, problem)
        if missing := self._paced.missing():
            raise FieldError(None, f"has no steps: {missing}. They must come in one message")
        if not take.snapshots:
            spans = [
                f"'{topic.name}' from {times.min():.2f} to {times.max():.2f}"
                for topic, times in self._times_s.items()
            ]
            raise FieldError(None, f"has no instant that all topics cover: {', '.join(spans)}")


def read_image(bag: Bag, topic: Topic, index: int) -> Any:
    """The message, if the size that it declares is within the limit."""
    message = bag.message(topic, index)
    if topic.kind == kinds.IMAGE:
        with limited(topic.name) as where:
            require_frame(message.height, message.width, f"{where} at message {index + 1}")
    return message
