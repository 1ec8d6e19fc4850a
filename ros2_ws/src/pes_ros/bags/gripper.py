"""Whether the gripper was told to close at each step, where the gate left no record."""

import math

import numpy as np

from pes_models.exchange.importer import FieldError
from pes_ros.bags.clock.timing import Clock
from pes_ros.bags.commands import Timed, timed_messages
from pes_ros.bags.rig_topics import find_topic
from pes_ros.bags.storage import message_types
from pes_ros.bags.storage.bag import Bag
from pes_ros.message_fields import joints_of
from pes_ros.rig.schema import Rig

# As shares of the gripper's travel: a real movement, and the noise of one that stands still.
_MOVED = 0.08
_STILL = 0.01


def gripper_commands(bag: Bag, rig: Rig, clock: Clock) -> Timed[bool]:
    """The commands on the rig's gripper topic. A bag holds no goals of an action."""
    gripper, topic = rig.gripper, find_topic(bag, rig.gripper.command)
    if topic is None or topic.kind != message_types.JOINTS:
        return []
    commands = []
    for index, (time_s, message) in enumerate(timed_messages(bag, topic, clock)):
        if (position := joints_of(message).get(gripper.joint)) is None:
            continue
        if not math.isfinite(position):
            raise FieldError(topic.name, f"holds a NaN or an infinity at message {index + 1}")
        if problem := gripper.problem(position):
            raise FieldError(topic.name, f"cannot be used at message {index + 1}: it {problem}")
        commands.append((time_s, bool(gripper.width_m(position) < gripper.max_width_m / 2)))
    return sorted(commands, key=lambda command: command[0])


def closing_steps(widths_m: np.ndarray, travel_m: float, closed_if_still: bool) -> np.ndarray:
    """Infer the commands (T,) from the widths (T,). Each dates from just before its movement.

    The direction counts and the width does not, since a wide object stops the fingers early.
    """
    shares = widths_m / travel_m
    closed = np.full(len(shares), closed_if_still)
    closing: bool | None = None
    narrowest = widest = shares[0]
    for step, share in enumerate(shares):
        narrowest, widest = min(narrowest, share), max(widest, share)
        closes = closing is not True and widest - share > _MOVED
        if not (closes or (closing is not False and share - narrowest > _MOVED)):
            continue
        start = step
        while abs(shares[start] - (widest if closes else narrowest)) > _STILL:
            start -= 1
        if closing is None:
            closed[:start] = not closes
        closed[start:] = closing = bool(closes)
        narrowest = widest = share
    return closed
