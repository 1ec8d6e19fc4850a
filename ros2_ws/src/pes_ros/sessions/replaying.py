"""Replays a dataset's episodes one by one under the rig's cameras."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from pes_models.anchors import read_anchors
from pes_models.dataset import DatasetWriter, episode_paths, open_dataset
from pes_models.episode import Episode
from pes_models.episode_file import read_episode, write_episode
from pes_models.errors import InputError, require_choice
from pes_models.geometry import Pose
from pes_models.replay import Replay
from pes_models.replay_recording import ReplayRecording
from pes_ros.control.commands import SHUTTING_DOWN
from pes_ros.control.route import route_over
from pes_ros.sessions.link import Interrupted, Link, Steps
from pes_ros.sessions.session import Session
from pes_ros.sessions.take import first_frame, guide_view

_REJECTED = "The operator rejected it."
_POINTING_HEIGHT_M = 0.02


@dataclass(frozen=True)
class ReplayPlan:
    """Without `only`, it takes those of the first `count` (0: all) that `out` still lacks."""

    source: Path
    out: Path
    count: int = 0
    only: tuple[int, ...] = ()
    anchors: Path | None = None
    guide_camera: str = ""
    home_first: bool = True


class Replaying(Session):
    source = "replay"

    def __init__(self, link: Link, plan: ReplayPlan) -> None:
        super().__init__(link)
        self._plan = plan
        if plan.source.resolve() == plan.out.resolve():
            raise InputError("A replay cannot go into its own source. Choose another `out`.")
        self._dataset = dataset = open_dataset(plan.source)
        dataset.setup.actions.require_same(link.rig.actions.spec, str(plan.source), "the rig")
        self._setup = replace(link.rig.setup, task=dataset.setup.task)
        self._guide_camera = self._choose_guide_camera()
        self._settle_steps: dict[str, set[int]] = defaultdict(set)
        for source_id, step in read_anchors(plan.anchors).frames if plan.anchors else ():
            self._settle_steps[source_id].add(step)
        if plan.anchors and not self._settle_steps.keys() & dataset.by_source().keys():
            raise InputError(f"{plan.anchors} was not chosen from {plan.source}. Give its anchors.")
        self._todo = self._choose_episodes()
        self._writer = DatasetWriter(plan.out, self._setup)
        self._failed: list[int] = []
        self._last: tuple[int, Path] | None = None

    def run(self) -> Steps[None]:
        for number in self._todo:
            source = self._dataset.episodes[number]
            yield from self.wait_for_sensors()
            while True:
                if self._plan.home_first:
                    yield from self.go_home()
                yield from self._set_scene(number, source)
                if (yield from self.wait_to_start()):
                    break
            yield from self._replay(number, source)
        self._say_finished()

    def reject_last(self) -> None:
        """Mark the last replay as failed. Its file stays, but feeds nothing."""
        if self._last is None:
            raise InputError("There is no finished replay to reject.")
        (number, path), self._last = self._last, None
        episode = read_episode(path)
        assert episode.replay
        write_episode(
            replace(episode, replay=replace(episode.replay, failure=_REJECTED)), path, True
        )
        self.successes -= 1
        self._failed.append(number)
        self.say("judged", f"Episode {number} is rejected", warning=True)
        if self.episodes == len(self._todo):
            self._say_finished()

    def _say_finished(self) -> None:
        redo = f". Redo the rest with only:={','.join(map(str, self._failed))}" * bool(self._failed)
        summary = f"Finished: {self.successes} of {self.episodes} replays are good{redo}"
        self.say("finished", summary, warning=bool(self._failed))

    def _choose_episodes(self) -> list[int]:
        plan, episodes = self._plan, self._dataset.episodes
        if outside := [number for number in plan.only if not 0 <= number < len(episodes)]:
            raise InputError(f"{plan.source} has episodes 0 to {len(episodes) - 1}, not {outside}.")
        done = open_dataset(plan.out).by_source() if episode_paths(plan.out) else {}
        if done.keys() - {episode.source_id for episode in episodes}:
            raise InputError(f"{plan.out} is not a replay of {plan.source}. Choose another `out`.")
        return list(plan.only) or [
            number
            for number, episode in enumerate(episodes[: plan.count or None])
            if episode.usable and episode.source_id not in done
        ]

    def _choose_guide_camera(self) -> str | None:
        unchanged = [cam.name for cam in self._setup.cameras if cam in self._dataset.setup.cameras]
        if self._plan.guide_camera:
            return require_choice("guide camera", self._plan.guide_camera, unchanged)
        return unchanged[0] if unchanged else None

    def _set_scene(self, number: int, source: Episode) -> Steps[None]:
        link, camera = self.link, self._guide_camera
        self.ask_for_scene(number, scene=dict(source.scene) if source.scene else None)
        aid = f"replay/guide shows where ({camera})" if camera else "replay/point shows where"
        first = None
        while not self.scene and (button := link.take_button()) != "start":
            self.say("waiting", f"Put the objects as in episode {number}, then confirm. {aid}")
            if button == "accept":
                yield from self._point(source)
            if (snapshot := self.look()) and camera:
                first = first_frame(source, camera) if first is None else first
                live = guide_view(link.rig, camera, snapshot)
                link.show_guide(cv2.addWeighted(first, 0.5, live, 0.5, 0), snapshot.stamp_s)
            yield

    def _point(self, source: Episode) -> Steps[None]:
        """Hold the open fingers just above where the source first grasped."""
        link, rig = self.link, self.link.rig
        grasps = np.flatnonzero(source.gripper_commands > 0)
        step = grasps[0] if len(grasps) else np.argmin(source.pose[:, 2])
        spot = Pose.from_array(source.pose[step]).moved((0, 0, _POINTING_HEIGHT_M))
        if not (yield from self.wait_to_start()):
            return
        assert rig.workspace, "an armed gate has a workspace"
        self.say("pointing", "Pointing to the first grasp")
        try:
            with self.driving() as held:
                route = route_over(held, spot, rig.workspace, rig.limits)
                while not route.done:
                    snapshot = yield from self.next_snapshot()
                    link.propose(route.advance(rig.actions.spec.period_s), False, snapshot.stamp_s)
        except Interrupted as error:
            self.say("pointing", f"Pointing was interrupted: {error}", warning=True)

    def _replay(self, number: int, source: Episode) -> Steps[None]:
        self.say("running", f"Replaying episode {number}")
        recording = ReplayRecording(source, self._setup)
        try:
            with self.driving():
                failure = yield from self._drive(source, recording)
        except Interrupted as error:
            failure = str(error)
        if failure == SHUTTING_DOWN:
            return
        episode = recording.episode(self.scene.success if self.scene else None, failure)
        path = self._writer.add(episode) if episode else None
        self.episodes += 1
        self._last = None
        if path and episode and episode.replay and episode.usable:
            self.successes += 1
            self._last = number, path
            worst_mm = 1000 * episode.replay.position_error_m.max()
            self.say("judged", f"Episode {number} is replayed, within {worst_mm:.1f} mm")
        else:
            self._failed.append(number)
            why = episode.replay.failure if episode and episode.replay else failure
            self.say("judged", f"Episode {number} failed: {why}", warning=True)

    def _drive(self, source: Episode, recording: ReplayRecording) -> Steps[str | None]:
        link = self.link
        replay = Replay(source, link.rig.replay, self._settle_steps[source.source_id])
        while True:
            # One more snapshot follows the last command, so that its outcome can be judged.
            snapshot = yield from self.next_snapshot()
            if link.take_button() == "reject":
                return _REJECTED
            if replay.done:
                return None
            state = (snapshot.stamp_s, snapshot.pose, snapshot.gripper_width_m)
            command = replay.update(*state)
            if replay.failure:
                raise Interrupted(replay.failure)
            link.propose(command.target, command.closed, snapshot.stamp_s)
            if command.capture is not None:
                recording.add(command, snapshot.images, *state, snapshot.extras)
