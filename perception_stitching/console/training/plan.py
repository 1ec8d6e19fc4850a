"""The commands from a dataset to a policy: `collect` if asked, `anchors` if needed, and `train`."""

import itertools
import os
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from perception_stitching.console.desk import Desk
from perception_stitching.console.episode_cache import read_all
from perception_stitching.console.jobs.job import Step
from perception_stitching.console.training.policies import describe_policies
from perception_stitching.console.training.request import Request
from pes_models.anchors.anchor_set import DEFAULT_COUNT, read_anchors
from pes_models.anchors.reuse import reusable_anchors
from pes_models.config.decoder_kinds import DECODER_KINDS
from pes_models.config.training import TrainingConfig
from pes_models.dataset.exclusion import EXCLUSION_REASONS, exclusion_reason
from pes_models.dataset.folder import Dataset, episode_paths
from pes_models.dataset.gaps import gap_fault
from pes_models.errors import InputError
from pes_sim.tasks import can_be_scripted

ADVISED_EPISODES = 100
_LEAST_STEPS = 10
"""No scripted demonstration is shorter."""


class Plan:
    """How the dataset `name` would be trained on. One that cannot be read whole is refused."""

    def __init__(self, desk: Desk, name: str) -> None:
        self._desk, self._name, folder = desk, name, desk.folder
        episodes, unread = read_all(episode_paths(folder.path(name)), folder)
        if unread:
            raise InputError(f"{unread[0].name} of {name} cannot be read. Set it aside first.")
        if not episodes:
            raise InputError(f"{name} has no episodes. Record some, or bring some back.")
        self._dataset = Dataset(folder.whole(name), tuple(episodes.values()))
        stored = {}
        for item in folder.items():
            with suppress(InputError, OSError):
                if item.kind == "anchors":
                    stored[item.name] = read_anchors(folder.path(item.name))
        in_use = {
            one["name"]: one["anchor_set"] for one in describe_policies(folder) if "id" in one
        }
        self._anchors = reusable_anchors(self._dataset, stored, in_use.values())
        chosen = stored[self._anchors].id if self._anchors else None
        self._sharing = [policy for policy, anchors in in_use.items() if anchors == chosen]

    def describe(self) -> dict[str, Any]:
        dataset = self._dataset
        latest = {one.source_id: one for one in dataset.episodes} | dataset.by_source()
        reasons = Counter(map(exclusion_reason, latest.values()))
        return {
            "episodes": reasons[None],
            "advised": ADVISED_EPISODES,
            "left_out": {EXCLUSION_REASONS[why]: count for why, count in reasons.items() if why},
            "trials": all(one.trial for one in dataset.episodes),
            "corrections": self._corrections(),
            "task": dataset.setup.task,
            "cameras": dataset.setup.camera_names,
            "scriptable": can_be_scripted(dataset.episodes),
            "anchors": self._anchors,
            "stitches_with": self._sharing,
            "decoders": list(DECODER_KINDS),
            "name": self._free("policy"),
            "scripted_name": self._free(f"{self._stem}-scripted"),
        }

    def steps(self, request: Request) -> list[Step]:
        path, steps = self._desk.folder.path, []
        out, options = (
            path(request.name),
            request.model_dump(exclude={"dataset", "name", "scripted", "corrections"}),
        )
        if out.exists():
            raise InputError(f"There is a '{request.name}' already. Choose another name.")
        # What it refuses is refused now, and not after the other steps.
        TrainingConfig(**options)
        dataset, stem, anchors = self._dataset.path, self._stem, self._anchors
        usable = self._dataset.by_source().values()
        count = min(DEFAULT_COUNT, sum(len(one) for one in usable if not gap_fault(one)))
        if request.scripted:
            stem, anchors = self._free(f"{stem}-scripted", beside=out), None
            # Another seed for each length, so that adding twice repeats no demonstration.
            more = {"episodes": request.scripted, "seed": len(self._dataset.episodes)}
            more_data = {"start_from": dataset, "out": path(stem), **more}
            steps.append(Step("Add scripted demonstrations", "collect", more_data))
            dataset, count = path(stem), min(DEFAULT_COUNT, count + _LEAST_STEPS * request.scripted)
        if not anchors:
            anchors = self._free(f"{stem}-anchors", ".json", out)
            choice = {"datasets": dataset, "out": path(anchors), "count": count}
            steps.append(Step("Choose anchors", "anchors", choice))
        trials = [*map(self._desk.folder.whole, request.corrections)]
        inputs = {
            "dataset": [dataset, *trials] if trials else dataset,
            "anchors": path(anchors),
            "out": out,
        }
        return [*steps, Step("Train", "train", inputs | options)]

    def _corrections(self) -> dict[str, int]:
        """How many assisted trials each other dataset of this set-up has to learn from."""
        folder, counts = self._desk.folder, {}
        for name in (one.name for one in folder.items() if one.kind == "dataset"):
            files = episode_paths(folder.path(name))
            last = read_all(files[-1:], folder)[0].values()
            if name != self._name and any(one.trial for one in last):
                counts[name] = sum(
                    one.assisted and one.setup == self._dataset.setup and not exclusion_reason(one)
                    for one in read_all(files, folder)[0].values()
                )
        return {name: count for name, count in counts.items() if count}

    @property
    def _stem(self) -> str:
        """What the names of things made from the dataset begin with."""
        return "dataset" if self._dataset.path == self._desk.folder.root else self._name

    def _free(self, stem: str, suffix: str = "", beside: Path | None = None) -> str:
        names = (f"{stem}{f'-{n}' if n > 1 else ''}{suffix}" for n in itertools.count(1))
        root, promised = self._desk.folder.root, {beside, *self._desk.jobs.promised()}
        return next(n for n in names if not os.path.lexists(root / n) and root / n not in promised)
