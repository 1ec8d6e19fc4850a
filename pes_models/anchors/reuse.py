"""Chooses among stored anchor sets. Only policies that share one can be stitched."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import TypeVar

from pes_models.anchors.anchor_set import AnchorSet, check_anchors
from pes_models.dataset.folder import Dataset
from pes_models.errors import InputError

Name = TypeVar("Name")


def reusable_anchors(
    dataset: Dataset, stored: Mapping[Name, AnchorSet], in_use: Collection[str]
) -> Name | None:
    """The first that suits the dataset, with those first whose ids are `in_use` by a policy.

    One that was chosen before most of the demonstrations were added does not suit them. Replays
    take any that they show, since they were made for stitching.
    """
    episodes = dataset.by_source().values()
    replayed = any(episode.replay for episode in episodes)
    for name, anchors in sorted(stored.items(), key=lambda one: one[1].id not in in_use):
        if replayed or 2 * len(anchors.steps_by_episode()) >= min(len(episodes), len(anchors)):
            with suppress(InputError):
                check_anchors(anchors, dataset)
                return name
    return None
