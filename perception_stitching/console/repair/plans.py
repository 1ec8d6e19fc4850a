"""A repair by replays, with every path filled in: what to replay, and the commands that follow."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from perception_stitching.console.folder import WorkFolder
from perception_stitching.console.jobs.job import Step
from perception_stitching.console.repair import sources
from pes_models.adapt.plan import suggest_episodes
from pes_models.config.manifest import RECORDED_AS, read_manifest
from pes_models.dataset.folder import episode_paths, open_dataset
from pes_models.dataset.pairing import pair_episodes
from pes_models.errors import InputError

FITTED, CHECKED = 10, 5
_REPAIRS = "repairs"


@dataclass(frozen=True)
class Plan:
    """New encoders for the `cameras` in `slots` of `policy`. With `anchors`, it is a stitch.

    `stem` begins the path of everything that it writes.
    """

    policy: Path
    dataset: Path
    slots: tuple[int, ...]
    cameras: tuple[str, ...]
    stem: Path
    anchors: Path | None

    @property
    def replays(self) -> Path:
        return Path(f"{self.stem}-replays")

    @property
    def out(self) -> Path:
        return Path(f"{self.stem}-{'stitched' if self.anchors else 'adapted'}")

    def episodes(self, more: bool = False) -> list[int]:
        """Those to replay next. Adapting takes a few to fit on and to check with, or `more`."""
        source = open_dataset(self.dataset)
        done = open_dataset(self.replays) if episode_paths(self.replays) else None
        replayed = done.by_source() if done else {}
        if self.anchors:
            numbered = enumerate(source.episodes)
            return [at for at, one in numbered if one.usable and one.source_id not in replayed]
        pairs = pair_episodes(source, done) if done and replayed else []
        count = FITTED if more else FITTED + CHECKED - len(pairs)
        return suggest_episodes(source, count, pairs) if count > 0 else []

    def steps(self) -> list[Step]:
        """From the replays to a checked policy. They replace an earlier try's outputs."""
        check = Step("Check", "check", {"policy": self.out, "dataset": self.replays})
        return [*(self._stitching() if self.anchors else [self._adapting()]), check]

    def _adapting(self) -> Step:
        count = len(pair_episodes(open_dataset(self.dataset), open_dataset(self.replays)))
        paths = {"policy": self.policy, "dataset": self.dataset, "replays": self.replays}
        fitted = {"slots": self.slots, "episodes": count - min(CHECKED, count // 3)}
        new = {"cameras": [self.cameras[slot - 1] for slot in self.slots], "out": self.out}
        return Step("Adapt", "adapt", paths | fitted | new | {"force": True})

    def _stitching(self) -> list[Step]:
        decoder, donor = read_manifest(self.policy).decoder, Path(f"{self.stem}-donor")
        like = {key: decoder.origin[key] for key in ("preset", "method", "steps")}
        train = {"dataset": self.replays, "anchors": self.anchors, "cameras": self.cameras}
        own = {"out": donor, "decoder": decoder.kind, "seed": decoder.origin["seed"] + 1}
        stitch = {"base": self.policy, "donor": donor, "out": self.out, "slot": self.slots[0]}
        return [
            Step("Train a second policy", "train", train | like | own | {"force": True}),
            Step("Stitch", "stitch", stitch | {"force": True}),
        ]


def plan(
    folder: WorkFolder, active: Path, cameras: Sequence[str], changed: Sequence[str], stitch: bool
) -> Plan:
    """For the `changed` ones of the `cameras` that feed the `active` policy's slots."""
    slots = tuple(cameras.index(name) + 1 for name in changed)
    policy = sources.as_trained(folder, active, slots)
    manifest = read_manifest(policy)
    dataset = sources.demonstrations(folder, manifest, slots[0])
    if stitch and any(RECORDED_AS in one.origin for one in manifest.encoders):
        raise InputError("Its training chose a crop of its own, so train the second one by hand.")
    anchors = sources.anchor_file(folder, manifest, slots[0]) if stitch else None
    return Plan(policy, dataset, slots, tuple(cameras), free_stem(folder, policy), anchors)


def free_stem(folder: WorkFolder, policy: Path) -> Path:
    """Such as repairs/lift-2, which no earlier repair's files begin with."""
    repairs = folder.path(_REPAIRS)
    taken = {path.name.rpartition("-")[0] for path in repairs.glob("*")}
    names = (f"{policy.name}-{number}" for number in itertools.count(1))
    return repairs / next(name for name in names if name not in taken)
