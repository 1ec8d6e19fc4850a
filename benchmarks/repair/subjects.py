"""The datasets and policies of the study. Each is made when first needed, and then kept."""

import json
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import perception_stitching as pes
from benchmarks.repair.baselines import fine_tune, from_scratch
from pes_models.adapt.coverage import covering_order
from pes_models.dataset.folder import new_dataset, open_dataset
from pes_sim.replay import ReplayJob, replay_episodes
from pes_sim.tasks import with_cameras

HOME = ("frontview", "agentview")
MOVED = ("frontview", "agentview+orbit50")
DEMONSTRATIONS = 150
REPLAYS = 10
MOST_REPLAYS = 20
CHECK_EPISODES = 10
ARM_ERROR_M = 0.01
OBJECT_ERROR_M = 0.005


@dataclass(frozen=True)
class Subjects:
    work: Path
    task: str
    seed: int

    def demonstrations(self):
        path = self.work / f"{self.task}-demonstrations"
        if not path.exists():
            pes.collect(path, task=self.task, cameras=HOME, episodes=DEMONSTRATIONS, workers=1)
        return path

    def original(self):
        path, anchors = self._path("original"), self._path("anchors.json")
        if not path.exists():
            source = self.demonstrations()
            if not anchors.exists():
                pes.anchors(source, anchors, seed=self.seed)
            pes.train(source, anchors, path, cameras=HOME, seed=self.seed)
        return path

    def replays(self, count, inexact=False):
        """The first `count` of the episodes that `pes adapt` suggests, under the moved camera."""
        path = (
            self._path("inexact-replays") if inexact else self.work / f"{self.task}-replays{count}"
        )
        return self._replayed(path, lambda episodes: covering_order(episodes, count), inexact)

    def check_replays(self):
        """Other episodes than any repair is given."""

        def others(episodes):
            suggested = covering_order(episodes, MOST_REPLAYS)
            rest = [index for index in range(len(episodes)) if index not in suggested]
            return rest[:CHECK_EPISODES]

        return self._replayed(self.work / f"{self.task}-check-replays", others)

    def repaired(self, method, count):
        """A policy for the moved camera, and the CPU time that it took to make."""
        path, note = self._path(f"{method}{count}"), self._path(f"{method}{count}.json")
        if not note.exists():
            original, replays = self.original(), self.replays(count, method == "inexact")
            start_s = time.process_time()
            if method == "scratch":
                from_scratch(replays, path, self.seed)
            elif method == "fine-tuned":
                fine_tune(original, replays, path, self.seed)
            else:
                source = self.demonstrations()
                pes.adapt(original, source, replays, path, slots=[2], seed=self.seed, force=True)
            seconds = round(time.process_time() - start_s, 1)
            usable = len(open_dataset(replays).by_source())
            note.write_text(json.dumps({"fit_cpu_s": seconds, "usable_replays": usable}))
        return path, json.loads(note.read_text())

    def _path(self, name):
        return self.work / f"{self.task}-{self.seed}-{name}"

    def _replayed(self, path, choose, inexact=False):
        if path.exists():
            return path
        source = open_dataset(self.demonstrations())
        random = np.random.default_rng(self.seed)
        jobs = [ReplayJob(source.episodes[index]) for index in choose(source.episodes)]
        if inexact:
            jobs = [
                replace(
                    job,
                    arm_offset_m=_in_ball(random, ARM_ERROR_M, 3),
                    object_offset_m=(*_in_ball(random, OBJECT_ERROR_M, 2), 0.0),
                )
                for job in jobs
            ]
        setup = with_cameras(source.setup, MOVED)
        with new_dataset(path, setup) as writer:
            for episode in replay_episodes(setup, jobs, workers=1):
                writer.add(episode)
        return path


def _in_ball(random, radius_m, dimensions):
    direction = random.normal(size=dimensions)
    length_m = radius_m * random.uniform() ** (1 / dimensions)
    return tuple(length_m * direction / np.linalg.norm(direction))
