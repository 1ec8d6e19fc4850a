"""The positions of a rig's joints in a bag."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pes_models.errors import suggestion
from pes_models.exchange.importer import FieldError
from pes_ros.bags.storage.bag import Bag, Topic
from pes_ros.message_fields import joints_of


@dataclass(frozen=True, eq=False)
class Joints:
    """Some joints' positions, and the messages that have them.

    Only the messages that have these joints: other drivers on the topic have other clocks.
    """

    topic: Topic
    positions: list[dict[str, float]]


def read_joints(
    bag: Bag,
    topic: Topic,
    names: Sequence[str],
    key: str,
    problem_with: Callable[[float], str | None] = lambda _: None,
) -> Joints:
    """Read the positions of the joints `names`.

    `key` is the rig's for `names`. `problem_with` judges a finite position.
    """
    indexes, positions, seen = [], [], set[str]()
    for index, message in enumerate(bag.messages(topic)):
        found = joints_of(message)
        seen.update(found)
        if not all(name in found for name in names):
            continue
        for name in names:
            where = f"for '{name}' at message {index + 1}"
            if not math.isfinite(found[name]):
                raise FieldError(topic.name, f"holds a NaN or an infinity {where}")
            if problem := problem_with(found[name]):
                raise FieldError(topic.name, f"cannot be used {where}: it {problem}")
        indexes.append(index)
        positions.append({name: found[name] for name in names})
    if absent := next((name for name in names if name not in seen), None):
        choices = suggestion(absent, sorted(seen))[:-1]
        problem = f"has no position for '{absent}'. Set {key} in the rig. {choices}"
        raise FieldError(topic.name, problem)
    if not indexes:
        raise FieldError(topic.name, f"never has all of {key}. They must come in one message")
    return Joints(topic.part(indexes), positions)
