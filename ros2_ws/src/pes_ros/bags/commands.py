"""What the arm was told while a bag was recorded."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter, ValidationError

from pes_models.exchange.importer import FieldError
from pes_models.robot.geometry import Pose
from pes_ros import topics
from pes_ros.bags.clock.timing import Clock
from pes_ros.bags.poses import PoseTrack
from pes_ros.bags.rig_topics import find_topic
from pes_ros.bags.storage import message_types
from pes_ros.bags.storage.bag import Bag, Topic
from pes_ros.control.commands import Command, GateStatus
from pes_ros.message_fields import command_of, frame_name, pose_of
from pes_ros.rig.arm import reach_problem
from pes_ros.rig.schema import Rig
from pes_ros.sessions.recording import gate_problem

Value = TypeVar("Value")
Timed = list[tuple[float, Value]]

_MOTION = "or pass --actions motion to label each step with the measured motion"


@dataclass(frozen=True)
class Commands:
    """The commands from the topic `source`. Only steps within `window_s` can be labelled.

    `latched` is true of commands that stay in force until the next, however late that comes.
    """

    source: str
    commands: list[Command]
    gate_states: Timed[GateStatus] = field(default_factory=list)
    window_s: tuple[float, float] = (-math.inf, math.inf)
    latched: bool = False


def recorded_commands(bag: Bag, rig: Rig, clock: Clock, remarks: list[str]) -> Commands:
    """The gate's own record if the bag has it, or else what the arm's driver was sent."""
    if accepted := _topic_of(bag, topics.GATE_COMMAND, message_types.JOINTS):
        return _gate_commands(bag, accepted, rig, clock, remarks)
    name = rig.arm.target_topic
    topic = find_topic(bag, name)
    if topic is None or topic.kind not in message_types.SINGLE_POSES:
        problem = "has no messages" if topic is None else f"is a {topic.kind}, not a pose"
        remedy = f"Set arm.target_topic in the rig to the commanded PoseStamped, {_MOTION}"
        raise FieldError(name, f"{problem}, so there are no actions. {remedy}")
    commands = []
    for index, (time_s, message) in enumerate(timed_messages(bag, topic, clock)):
        frame = message.header.frame_id if topic.kind in message_types.STAMPED else ""
        command = Command(pose_of(message), None, time_s, frame_name(frame))
        _require_usable(command, rig, topic, index)
        commands.append(replace(command, pose=rig.arm.frames.tool_from_command(command.pose)))
    return Commands(topic.name, commands, latched=rig.arm.controller == "pose_topic")


def measured_motion(track: PoseTrack, rig: Rig) -> Commands:
    """Commands for the pose that the arm had reached one period later."""
    early_s = rig.actions.spec.period_s + (0.0 if rig.simulated else rig.arm.latency_s)
    frames, frame = rig.arm.frames, rig.arm.base_frame
    commands = [
        Command(frames.tool_from_report(Pose.from_array(pose)), None, time_s - early_s, frame)
        for time_s, pose in zip(track.times_s.tolist(), track.poses, strict=True)
    ]
    return Commands(track.name, commands)


def timed_messages(bag: Bag, topic: Topic, clock: Clock) -> Iterator[tuple[float, Any]]:
    """Each message of the topic, with its time."""
    return zip(clock.times_s(topic).tolist(), bag.messages(topic), strict=True)


def statuses(bag: Bag, name: str, kind: type[Value], clock: Clock) -> Timed[Value]:
    """The JSON values that one of our nodes published, if the bag has them."""
    topic, adapter = _topic_of(bag, name, message_types.TEXT), TypeAdapter(kind)
    if topic is None:
        return []
    try:
        messages = timed_messages(bag, topic, clock)
        return [(time_s, adapter.validate_json(message.data)) for time_s, message in messages]
    except ValidationError as error:
        raise FieldError(topic.name, f"is no {kind.__name__}: {error.errors()[0]['msg']}") from None


def latest(values: Timed[Value], time_s: float) -> Value | None:
    """The last value at or before `time_s`."""
    index = bisect_right(values, time_s, key=lambda value: value[0])
    return values[index - 1][1] if index else None


def _topic_of(bag: Bag, name: str, kind: str) -> Topic | None:
    topic = find_topic(bag, name)
    return topic if topic is not None and topic.kind == kind else None


def _gate_commands(bag: Bag, topic: Topic, rig: Rig, clock: Clock, remarks: list[str]) -> Commands:
    commands = []
    times_s = clock.times_s(topic, may_lag=True).tolist()
    for index, (time_s, message) in enumerate(zip(times_s, bag.messages(topic), strict=True)):
        if command := command_of(message):
            _require_usable(command, rig, topic, index)
            commands.append(replace(command, stamp_s=time_s))
    states = statuses(bag, topics.GATE_STATUS, GateStatus, clock)
    stamps_s = np.array([command.stamp_s for command in commands])

    def driven(window_s: tuple[float, float]) -> int:
        return int(((window_s[0] <= stamps_s) & (stamps_s < window_s[1])).sum())

    window_s = max(_recordable_windows(states), key=driven, default=(math.inf, math.inf))
    if not driven(window_s):
        raise FieldError(topic.name, "has no command from while the gate was armed")
    if problems := dict.fromkeys(filter(None, (gate_problem(state) for _, state in states))):
        kept = f"with {driven(window_s)} of its {len(commands)} commands"
        remarks.append(f"one stretch is kept, {kept}, since at times {next(iter(problems))}")
    return Commands(topic.name, commands, states, window_s)


def _recordable_windows(states: Timed[GateStatus]) -> Iterator[tuple[float, float]]:
    """The stretches through which the live recorder would have kept going."""
    runs = groupby(states, key=lambda state: gate_problem(state[1]) is None)
    starts = [(next(run)[0], recordable) for recordable, run in runs] or [(0.0, True)]
    edges_s = [-math.inf, *(start_s for start_s, _ in starts[1:]), math.inf]
    for index, (_, recordable) in enumerate(starts):
        if recordable:
            yield edges_s[index], edges_s[index + 1]


def _require_usable(command: Command, rig: Rig, topic: Topic, index: int) -> None:
    if not command.pose.is_valid():
        problem = f"holds a NaN, an infinity or a non-unit quaternion at message {index + 1}"
        raise FieldError(topic.name, problem)
    if far := reach_problem("the target", command.pose):
        raise FieldError(topic.name, f"cannot be used at message {index + 1}: {far}")
    # Some controllers ignore the frame, so their senders leave it empty.
    if command.frame not in ("", frame_name(rig.arm.base_frame)):
        raise FieldError(
            topic.name,
            f"is in frame '{command.frame}', not '{rig.arm.base_frame}'. "
            f"Set arm.base_frame in the rig, {_MOTION}",
        )
