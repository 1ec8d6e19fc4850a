"""Closed-loop rollouts on placements that no training data holds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import cv2
import numpy as np

from pes_models.dataset.episode import Setup
from pes_models.errors import InputError
from pes_models.files.video import captioned
from pes_models.foreign.framing import Framing
from pes_models.robot.actions import gripper_closes
from pes_models.robot.observation import Observation
from pes_models.runtime.chunks import PolicyFailure
from pes_sim.placements import unseen_placement
from pes_sim.restored_views import RestoredView, restored_images
from pes_sim.workers import map_in_worlds
from pes_sim.world import World

PICTURE_SIDE = 256


class Policy(Protocol):
    """What a rollout needs of a policy. While its `needs_images` is false, nothing is drawn."""

    def reset(self) -> None: ...

    def act(self, observation: Observation) -> np.ndarray | None:
        """None is a step for which its actions have run out."""


@dataclass(frozen=True, eq=False)
class Rollout:
    """A rollout's outcome. For a video, `frames` show the cameras at the start and each step.

    With `view_lost`, it ended early because a restored view could not be drawn, and with
    `stopped`, for that fault of the policy's. In `stalls` of its steps, the policy had no action.
    """

    placement: int
    success: bool
    steps: int
    frames: tuple[np.ndarray, ...] = ()
    view_lost: bool = False
    stalls: int = 0
    stopped: str | None = None


def rollout(
    world: World,
    policy: Policy,
    placement: int,
    video: bool = False,
    blind_slot: int | None = None,
    restored: Mapping[int, RestoredView] | None = None,
    framings: Sequence[Framing] = (),
) -> Rollout:
    """Run the policy until the task succeeds or the world's horizon is reached.

    `blind_slot`, numbered from 1, is one that the policy ignores. Its camera is not drawn.
    The slots in `restored`, by index, get redrawn views. Losing one stops the arm, as on a robot.
    A foreign policy's images are made by its `framings`.
    """
    world.reset(placement)
    policy.reset()
    target, closed, steps, success = world.pose(), False, 0, False
    pictures, stalls, stopped = [], 0, None
    drawn: tuple[np.ndarray, ...] = ()
    skip = None if blind_slot is None else blind_slot - 1
    while (images := restored_images(world, restored or {})) is not None:
        if video:
            pictures.append(_side_by_side(world, images))
        if success or steps == world.horizon:
            break
        if not getattr(policy, "needs_images", True):
            images = dict(enumerate(drawn))
        for index, framing in enumerate(framings):
            if index not in (skip, *images):
                frame = world.picture(world.setup.camera_names[index], framing.simulated_frame)
                images[index] = framing.prepare(frame)
        seen = replace(world.observe(skip, images), target=target)
        drawn = seen.images
        try:
            action = policy.act(seen)
        except PolicyFailure as failure:
            stopped = str(failure)
            break
        if action is None:
            stalls += 1
        elif np.isfinite(action).all():
            target = world.setup.actions.target(action, seen.pose, target)
            closed = gripper_closes(float(action[-1]), closed)
        else:
            raise InputError(f"The policy's action {action} is not finite. Train it again.")
        world.step(target, closed)
        steps, success = steps + 1, world.success()
    view_lost = images is None and not success
    return Rollout(placement, success, steps, tuple(pictures), view_lost, stalls, stopped)


def rollouts(
    setup: Setup,
    open_policy: Callable[[], Policy],
    count: int,
    seed: int = 0,
    videos: int = 0,
    workers: int | None = None,
    blind_slot: int | None = None,
    scene_changes: tuple[str, ...] = (),
    open_restored: Callable[[], Mapping[int, RestoredView]] = dict,
    framings: Sequence[Framing] = (),
) -> Iterator[Rollout]:
    """`count` rollouts in a fixed order, the first `videos` with frames for a video.

    Each worker calls `open_policy` and `open_restored` once, so they must be picklable.
    """
    job = _Job(open_policy, seed, videos, blind_slot, scene_changes, open_restored, framings)
    return map_in_worlds(setup, job, range(count), workers)


@dataclass(frozen=True)
class _Job:
    open_policy: Callable[[], Policy]
    seed: int
    videos: int
    blind_slot: int | None
    scene_changes: tuple[str, ...]
    open_restored: Callable[[], Mapping[int, RestoredView]]
    framings: Sequence[Framing]

    @cached_property
    def restored(self) -> Mapping[int, RestoredView]:
        return self.open_restored()

    @cached_property
    def policy(self) -> Policy:
        return self.open_policy()

    def __call__(self, world: World, index: int) -> Rollout:
        if self.scene_changes:
            world.randomize_scene(self.scene_changes)
        placement = unseen_placement(self.seed, index)
        video = index < self.videos
        return rollout(
            world, self.policy, placement, video, self.blind_slot, self.restored, self.framings
        )


def _side_by_side(world: World, restored: Mapping[int, np.ndarray]) -> np.ndarray:
    pictures = []
    for index, name in enumerate(world.setup.camera_names):
        pictures.append(captioned(world.picture(name, PICTURE_SIDE), name))
        if index in restored:
            enlarged = cv2.resize(restored[index], (PICTURE_SIDE, PICTURE_SIDE))
            pictures.append(captioned(enlarged, "restored"))
    return np.hstack(pictures)
