"""What each kind of job does. Each takes its inputs' paths by key, and returns its figures."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pes_models.adapt.adaptation import adapt_policy
from pes_models.adapt.plan import plan_adaptation
from pes_models.anchors.anchor_set import choose_anchors, read_anchors, write_anchors
from pes_models.config.manifest import read_manifest
from pes_models.config.training import TrainingConfig
from pes_models.dataset.folder import Dataset, new_dataset, open_dataset
from pes_models.files.video import video_writer
from pes_models.runtime.inference import open_runtime
from pes_models.stitch import stitch_policies
from pes_models.train.loop import train_policy
from pes_sim.benchmark import jobs
from pes_sim.benchmark.failed_episodes import failed_episode
from pes_sim.benchmark.folder import CLIP
from pes_sim.benchmark.inexact_replay import inexact_replay, unmeasured
from pes_sim.benchmark.view_repair import ViewRepair
from pes_sim.collect import first_success
from pes_sim.evaluate import Rollout, rollout
from pes_sim.placements import unseen_placement
from pes_sim.replay import ReplayJob, replay_episode
from pes_sim.tasks import sim_setup
from pes_sim.world import World

Paths = Mapping[str, Path]
Figures = dict[str, Any]

_RESTORATION = "restoration"
_worlds: dict[str, World] = {}


def collect(job: jobs.Collect, paths: Paths, out: Path) -> Figures:
    world = _world(job.task, job.cameras)
    steps = attempts = 0
    with new_dataset(out, world.setup) as writer:
        for index in range(job.episodes):
            episode, tries = first_success(world, index, seed=0)
            writer.add(episode)
            steps, attempts = steps + len(episode), attempts + tries
    return {"steps": steps, "attempts": attempts}


def collect_failures(job: jobs.CollectFailures, paths: Paths, out: Path) -> Figures:
    good = open_dataset(paths[job.demonstrations.key])
    world = _world(good.setup.task, job.cameras)
    with new_dataset(out, world.setup) as writer:
        for index, episode in enumerate(good.episodes):
            writer.add(failed_episode(world, index, len(episode)))
    return {"steps": good.steps}


def replay(job: jobs.Replay, paths: Paths, out: Path) -> Figures:
    source = open_dataset(paths[job.source.key])
    world = _world(source.setup.task, job.cameras)
    errors_m, failed = [], 0
    with new_dataset(out, world.setup) as writer:
        for index, recorded in enumerate(source.episodes):
            if job.error_cm:
                episode = inexact_replay(world, recorded, job.error_cm / 100, seed=index)
            else:
                episode = replay_episode(world, ReplayJob(recorded))
            assert episode.replay
            errors_m.append(episode.replay.position_error_m)
            failed += not episode.usable
            writer.add(unmeasured(episode) if job.error_cm else episode)
    error_m = np.concatenate(errors_m)
    return {
        "episodes": len(errors_m),
        "failed": failed,
        "mean_error_m": round(float(error_m.mean()), 5),
        "max_error_m": round(float(error_m.max()), 5),
    }


def anchors(job: jobs.Anchors, paths: Paths, out: Path) -> Figures:
    pool, failed = open_dataset(paths[job.demonstrations.key]), set()
    if job.failures:
        bad = open_dataset(paths[job.failures.key]).episodes[: job.failed_episodes]
        pool = replace(pool, episodes=pool.episodes[len(bad) :] + bad)
        failed = {episode.id for episode in bad}
    chosen = choose_anchors(pool, job.count, job.seed)
    write_anchors(chosen, out)
    return {"id": chosen.id, "in_failed_episodes": sum(one in failed for one, _ in chosen.frames)}


def train(job: jobs.Train, paths: Paths, out: Path) -> Figures:
    data, anchor_data = _open(job.data, paths), None
    if job.failures:
        anchor_data = replace(data, episodes=data.episodes + _open(job.failures, paths).episodes)
    config = TrainingConfig(
        preset=job.preset, cameras=job.cameras, decoder=job.decoder, steps=job.steps, seed=job.seed
    )
    anchor_set = read_anchors(paths[job.anchors.key])
    result = train_policy(data, anchor_set, out, config, anchor_data=anchor_data)
    return {
        "id": result.manifest.id,
        "steps": result.steps,
        "loss": round(result.loss, 4),
        "action_error": result.action_error and round(result.action_error, 4),
    }


def stitch(job: jobs.Stitch, paths: Paths, out: Path) -> Figures:
    base, donor = paths[job.base.key], paths[job.donor.key]
    return {"id": stitch_policies(base, donor, job.slot, out, job.plain).id}


def adapt(job: jobs.Adapt, paths: Paths, out: Path) -> Figures:
    base = paths[job.base.key]
    source, replays = _open(job.source, paths), _open(job.replays, paths)
    plan = plan_adaptation(
        read_manifest(base), source, replays, [job.slot], [job.camera], job.episodes
    )
    result = adapt_policy(base, plan, out, job.seed)
    return {"id": result.manifest.id, "action_error": round(result.action_error, 4)}


def restore(job: jobs.Restore, paths: Paths, out: Path, repair: ViewRepair) -> Figures:
    shutil.copytree(paths[job.base.key], out)
    world = _world(read_manifest(out).setup.task, job.cameras)
    refusal = repair.relocate(world, job.base.cameras, job.cameras, job.seed, out / _RESTORATION)
    return {"refusal": refusal}


def evaluate(job: jobs.Evaluate, paths: Paths, out: Path, repair: ViewRepair) -> Figures:
    if _refused(job, paths):
        return {"outcomes": "0" * job.rollouts, "refused": True}
    _, done = _rollouts(job, paths, repair, video=False)
    return {
        "outcomes": "".join(str(int(one.success)) for one in done),
        "steps": sum(one.steps for one in done),
    }


def record_video(job: jobs.RecordVideo, paths: Paths, out: Path, repair: ViewRepair) -> Figures:
    if _refused(job, paths):
        return {"refused": True}
    world, (result,) = _rollouts(job, paths, repair, video=True)
    with video_writer(out.with_name(CLIP), world.setup.actions.rate_hz) as add:
        for frame in result.frames:
            add(frame)
    return {"outcomes": str(int(result.success))}


def functions(repair: ViewRepair) -> dict[type[jobs.Job], Callable[[Any, Paths, Path], Figures]]:
    """The function for each kind of job."""
    return {
        jobs.Collect: collect,
        jobs.CollectFailures: collect_failures,
        jobs.Replay: replay,
        jobs.Anchors: anchors,
        jobs.Train: train,
        jobs.Stitch: stitch,
        jobs.Adapt: adapt,
        jobs.Restore: partial(restore, repair=repair),
        jobs.Evaluate: partial(evaluate, repair=repair),
        jobs.RecordVideo: partial(record_video, repair=repair),
    }


def _refused(job: jobs.Evaluate, paths: Paths) -> bool:
    restoration = paths[job.policy.key] / _RESTORATION
    return isinstance(job.policy, jobs.Restore) and not restoration.exists()


def _rollouts(
    job: jobs.Evaluate, paths: Paths, repair: ViewRepair, video: bool
) -> tuple[World, list[Rollout]]:
    path = paths[job.policy.key]
    setup = read_manifest(path).setup
    world = _world(setup.task, job.cameras)
    policy = open_runtime(path, "onnx", blind_slot=job.blind_slot)
    restores = isinstance(job.policy, jobs.Restore)
    views = repair.open(path / _RESTORATION, setup.cameras) if restores else {}
    placements = (unseen_placement(job.placement_seed, index) for index in range(job.rollouts))
    return world, [rollout(world, policy, one, video, job.blind_slot, views) for one in placements]


def _open(data: jobs.Data, paths: Paths) -> Dataset:
    """With only the cameras that were asked for, whichever replay stands in."""
    dataset = open_dataset(paths[data.key])
    cameras = tuple(camera for camera in dataset.setup.cameras if camera.name in data.cameras)
    setup = replace(dataset.setup, cameras=cameras)
    return replace(dataset, episodes=tuple(replace(one, setup=setup) for one in dataset.episodes))


def _world(task: str, cameras: Sequence[str]) -> World:
    """Building a world takes seconds, so the process keeps one for each task."""
    if task not in _worlds:
        _worlds[task] = World(sim_setup(task, cameras))
    _worlds[task].set_cameras(cameras)
    return _worlds[task]
