"""Replays a dataset's episodes one by one under the rig's cameras."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pes_models.anchors.anchor_set import read_anchors
from pes_models.dataset.episode import Episode
from pes_models.dataset.episode_file import read_episode, write_episode
from pes_models.dataset.folder import DatasetWriter, episode_paths, open_dataset
from pes_models.dataset.full_frames import room_for_frames
from pes_models.dataset.gaps import gap_fault
from pes_models.errors import InputError, require_choice
from pes_models.files.limits import require_episode
from pes_models.replay.controller import Replay
from pes_models.replay.recording import ReplayRecording
from pes_models.robot.geometry import Pose
from pes_ros.control.bounds import PoseBounds
from pes_ros.control.commands import SHUTTING_DOWN
from pes_ros.control.route import route_over
from pes_ros.observation.assembler import SyncedSample
from pes_ros.sessions.driving import DrivingSession, Scene
from pes_ros.sessions.episode_buffer import RigFrames
from pes_ros.sessions.guiding import Guiding
from pes_ros.sessions.scene_snapshots import SceneSnapshots
from pes_ros.sessions.session import camera_notes
from pes_ros.sessions.session_io import Interrupted, SessionIO, Steps

_REJECTED = "The operator rejected it."
_POINTING_HEIGHT_M = 0.02


@dataclass(frozen=True)
class ReplayPlan:
    """What to replay, and into which dataset.

    Without `only`, it takes those of the first `count` (0: all) that `out` still lacks. The
    `changed_cameras` are no guide, though they have kept their names.
    """

    source: Path
    out: Path
    count: int = 0
    only: tuple[int, ...] = ()
    anchors: Path | None = None
    guide_camera: str = ""
    home_first: bool = True
    changed_cameras: tuple[str, ...] = ()


class Replaying(DrivingSession):
    """The session that replays a dataset."""

    source = "replay"

    def __init__(self, io: SessionIO, plan: ReplayPlan) -> None:
        super().__init__(io, plan.home_first)
        self._plan = plan
        if plan.source.resolve() == plan.out.resolve():
            raise InputError("A replay cannot go into its own source. Choose another `out`.")
        self._dataset = dataset = open_dataset(plan.source)
        dataset.setup.actions.require_same(io.rig.actions.spec, str(plan.source), "the rig")
        self._setup = replace(io.rig.setup, task=dataset.setup.task)
        camera = self._choose_guide_camera()
        self._settle_steps: dict[str, set[int]] = defaultdict(set)
        for source_id, step in read_anchors(plan.anchors).frames if plan.anchors else ():
            self._settle_steps[source_id].add(step)
        if plan.anchors and not self._settle_steps.keys() & dataset.by_source().keys():
            raise InputError(f"{plan.anchors} was not chosen from {plan.source}. Give its anchors.")
        self._skipped = ""
        self._todo = self._choose_episodes()
        self.planned = len(self._todo)
        for number in self._todo:
            self._require_possible(number)
        self._guiding = Guiding(io, dataset.episodes, camera) if camera and self._todo else None
        self._number = 0
        self._writer = DatasetWriter(plan.out, self._setup)
        self._snapshots = SceneSnapshots(io)
        self._failed: list[int] = []
        self._last: tuple[int, Path] | None = None

    def episodes_in_turn(self) -> Steps[None]:
        if self._skipped:
            self.say("judged", self._skipped, warning=True)
        if self.io.rig.simulated and self._todo:
            yield from self.wait_until_clear()
            yield from self._snapshots.take_simulated()
        camera = self._guiding and self._guiding.camera
        aid = f"replay/guide shows where ({camera})" if camera else "replay/point shows where"
        for number in self._todo:
            source = self._dataset.episodes[number]
            self._number, self.other_start = number, None
            prompt = f"Put the objects as in episode {number}, then press start. {aid}"
            objects = dict(source.scene) if source.scene else None
            scene = Scene(number, prompt, objects=objects, answers=("start", "accept"))
            while (yield from self.get_ready(scene)) == "accept":
                yield from self._point(source)
            yield from self._replay(number, source)
        self._say_finished()

    def guide(self, sample: SyncedSample) -> None:
        self._snapshots.watch(sample)
        if self._guiding:
            self._guiding.advise(self._number, sample)

    def reject_last(self) -> None:
        """Mark the last replay as failed. Its file stays, but feeds nothing."""
        if self._last is None:
            raise InputError("There is no finished replay to reject.")
        number, path = self._last
        episode = read_episode(path)
        assert episode.replay
        write_episode(
            replace(episode, replay=replace(episode.replay, failure=_REJECTED)), path, True
        )
        self._last = None
        self.successes -= 1
        self._failed.append(number)
        self.say("judged", f"Episode {number} is rejected", warning=True)
        if self.episodes == len(self._todo):
            self._say_finished()

    def _say_finished(self) -> None:
        redo = f". Redo the rest with only:={','.join(map(str, self._failed))}" * bool(self._failed)
        summary = f"Finished: {self.successes} of {self.episodes} replays are good{redo}"
        message = ". ".join(filter(None, (summary, self._skipped)))
        self.say("finished", message, warning=bool(self._failed or self._skipped))

    def _choose_episodes(self) -> list[int]:
        plan, episodes = self._plan, self._dataset.episodes
        if outside := [number for number in plan.only if not 0 <= number < len(episodes)]:
            raise InputError(f"{plan.source} has episodes 0 to {len(episodes) - 1}, not {outside}.")
        done = open_dataset(plan.out).by_source() if episode_paths(plan.out) else {}
        if done.keys() - {episode.source_id for episode in episodes}:
            raise InputError(f"{plan.out} is not a replay of {plan.source}. Choose another `out`.")
        if plan.only:
            return list(plan.only)
        faults = {
            number: gap_fault(episode)
            for number, episode in enumerate(episodes[: plan.count or None])
            if episode.usable and episode.source_id not in done
        }
        if skipped := [number for number, fault in faults.items() if fault]:
            self._skipped = (
                f"Skipped {len(skipped)} that cannot be replayed, such as episode {skipped[0]}, "
                f"as {faults[skipped[0]]}"
            )
        return [number for number, fault in faults.items() if not fault]

    def _require_possible(self, number: int) -> None:
        """Found out on the way, each of these would look like an obstacle, or lose the replay."""
        source, rig = self._dataset.episodes[number], self.io.rig
        name = f"Episode {number} of {self._plan.source}"
        if fault := gap_fault(source):
            raise InputError(f"{name} cannot be replayed, as {fault}. Record it again.")
        require_episode(len(source), (camera.size for camera in self._setup.cameras), name)
        if rig.home:
            cosine = np.abs(source.pose[:, 3:] @ rig.home.pose.quaternion).min()
            angle_rad = 2 * np.arccos(min(cosine, 1.0))
            if angle_rad > rig.limits.max_angle_from_home_rad + rig.replay.rotation_tolerance_rad:
                raise InputError(
                    f"{name} turns the tool {angle_rad:.2f} rad from home. Raise the rig's "
                    "limits.max_angle_from_home_rad, or teach a home nearer to the task."
                )

    def _choose_guide_camera(self) -> str | None:
        unchanged = [cam.name for cam in self._setup.cameras if cam in self._dataset.setup.cameras]
        if self._plan.guide_camera:
            return require_choice("guide camera", self._plan.guide_camera, unchanged)
        on_wrist = {camera.name for camera in self.io.rig.cameras if camera.mount == "wrist"}
        unmoved = [name for name in unchanged if name not in self._plan.changed_cameras]
        return min(unmoved, key=on_wrist.__contains__, default=None)

    def _point(self, source: Episode) -> Steps[None]:
        """Hold the fingers just above where the source first grasped."""
        io, rig = self.io, self.io.rig
        grasps = np.flatnonzero(source.gripper_commands > 0)
        step = grasps[0] if len(grasps) else np.argmin(source.pose[:, 2])
        spot = Pose.from_array(source.pose[step]).moved((0, 0, _POINTING_HEIGHT_M))
        bounds = PoseBounds(rig)
        self.say("pointing", "Pointing to the first grasp")
        try:
            with self.driving() as held:
                self.other_start = spot = bounds.goal(spot, held)
                route = route_over(held, spot, bounds.workspace, rig.limits)
                while not route.done:
                    sample = yield from self.next_sample()
                    io.propose(route.advance(rig.actions.spec.period_s), None, sample.stamp_s)
        except Interrupted as error:
            self.say("pointing", f"Pointing was interrupted: {error}", warning=True)

    def _replay(self, number: int, source: Episode) -> Steps[None]:
        self.say("running", f"Replaying episode {number}")
        recording = ReplayRecording(source, self._setup)
        frames = RigFrames(self.io.rig, room_for_frames(len(source), self._setup.cameras))
        way_home: Iterable[None] = ()
        try:
            with self.driving():
                failure = yield from self._drive(source, recording, frames)
            if not failure and self.episodes + 1 < len(self._todo):
                way_home = self.head_home()
        except Interrupted as error:
            failure = str(error)
        if failure == SHUTTING_DOWN:
            return
        episode = recording.episode(self.judge.success if self.judge else None, failure)
        if episode:
            episode = replace(episode, full_frames=frames.with_lenses(), moved=self.moved)
            episode = self._snapshots.added_to(episode)
        self._last = None
        path = (yield from self.store(self._writer, episode, way_home)) if episode else None
        self.episodes += 1
        if path and episode and episode.replay and episode.usable:
            self.successes += 1
            self._last = number, path
            worst_mm = 1000 * episode.replay.position_error_m.max()
            message = f"Episode {number} is replayed, within {worst_mm:.1f} mm"
            notes = (
                camera_notes(episode) + ". It is too long to keep full frames" * frames.overflowed
            )
            self.say("judged", message + notes, warning=bool(notes))
        else:
            self._failed.append(number)
            why = episode.replay.failure if episode and episode.replay else failure
            why = why or self.outcome
            self.say("judged", f"Episode {number} failed: {why}", warning=True)

    def _drive(
        self, source: Episode, recording: ReplayRecording, frames: RigFrames
    ) -> Steps[str | None]:
        io = self.io
        settle_steps, delay_s = self._settle_steps[source.source_id], io.rig.arm.command_delay_s
        replay = Replay(source, io.rig.replay, settle_steps, delay_s)
        while True:
            # One more sample follows the last command, so that its outcome can be judged.
            sample = yield from self.next_sample()
            if io.take_button() == "reject":
                return _REJECTED
            if replay.done:
                return None
            state = (sample.stamp_s, sample.pose, sample.gripper_width_m)
            command = replay.update(*state)
            if replay.failure:
                raise Interrupted(replay.failure)
            io.propose(command.target, command.closed, sample.stamp_s)
            if self._guiding and io.rig.stands_in_for_operator:
                self._guiding.follow(self._number, sample)
            if command.capture is not None:
                recording.add(command, sample.images, *state, sample.extras)
                frames.add_sample(sample)
