"""Plays a bag's sensors through the live nodes' assembler and pacer."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pes_models.dataset.full_frames import room_for_frames
from pes_models.errors import InputError
from pes_models.exchange.importer import FieldError, checking_limits
from pes_models.files.limits import require_episode, require_frame
from pes_models.robot.geometry import Pose
from pes_ros.bags.gaps import SensorTimes, gap_remarks, require_rate
from pes_ros.bags.joints import Joints
from pes_ros.bags.sensors import Sensors
from pes_ros.bags.snapshots import camera_info
from pes_ros.bags.storage import message_types
from pes_ros.bags.storage.bag import Bag, Topic
from pes_ros.control.commands import Instant
from pes_ros.observation.assembler import Assembler, SyncedSample
from pes_ros.observation.pacing import RealTimePacer
from pes_ros.observation.stream import Stream
from pes_ros.rig.schema import Rig
from pes_ros.sessions.episode_buffer import EpisodeBuffer, RigFrames

_PACE_SETTING_PERIODS = 1.1


@dataclass(frozen=True, eq=False)
class _Track:
    """One of the assembler's streams. `add` gives it the message of an index."""

    name: str
    times_s: np.ndarray
    add: Callable[[int, Instant], None]


class Playback:
    """Turns a bag's sensor messages into steps.

    `rig` has the cameras to keep, and `whole` those that set the pace.

    So the steps do not depend on which cameras are kept, and two imports of one bag pair up.
    """

    def __init__(self, bag: Bag, sensors: Sensors, rig: Rig, whole: Rig) -> None:
        self._bag, self._sensors, self._rig = bag, sensors, rig
        self._kept = Assembler(rig)
        for camera in rig.cameras:
            self._kept.lenses[camera.name].add_info(camera_info(bag, camera))
        self._paced = Assembler(
            whole.changed(cameras=[one for one in whole.cameras if one.name in sensors.cameras])
        )
        times_s = sensors.clock.times_s
        self._cameras = {
            name: _Track(topic.name, times_s(topic), partial(self._add_image, name))
            for name, topic in sensors.cameras.items()
        }
        joints = (
            _Track(one.topic.name, times_s(one.topic), partial(self._add_joints, one))
            for one in sensors.joints
        )
        poses = _Track(sensors.poses.name, sensors.poses.times_s, self._add_pose)
        # In the order of the assembler's streams.
        self._tracks = [*self._cameras.values(), poses, *joints]

    def record(
        self, window_s: tuple[float, float], remarks: list[str]
    ) -> tuple[EpisodeBuffer, list[float]]:
        """The steps that fall due within the window, and the time at which each did."""
        first_s = max(window_s[0], min(track.times_s.min() for track in self._tracks))
        last_s = min(window_s[1], max(track.times_s.max() for track in self._tracks))
        room_bytes = room_for_frames(self._expected_steps(window_s), self._rig.setup.cameras)
        frames = RigFrames(self._rig, room_bytes)
        buffer, due_s = EpisodeBuffer(self._rig, frames), []
        for now_s, stamp_s in self._ticks():
            if window_s[0] <= now_s < window_s[1]:
                buffer.add(self._sample(stamp_s))
                due_s.append(now_s)
        self._require_steps(buffer)
        if frames.overflowed:
            remarks.append("it is too long to keep its full frames")
        steps_s = np.array([sample.stamp_s for sample in buffer.samples])
        heard = [
            SensorTimes(track.name, np.unique(track.times_s), stream.timeout_s)
            for track, stream in zip(self._tracks, self._paced.streams, strict=True)
        ]
        remarks += gap_remarks(heard, (first_s, last_s), steps_s)
        require_rate(steps_s, self._rig.actions.rate_hz, self._sensors.poses.name, heard)
        return buffer, due_s

    def _ticks(self) -> Iterator[tuple[float, float]]:
        """Each control tick's time, and the instant that it shows."""
        counts = [len(track.times_s) for track in self._tracks]
        times_s = np.concatenate([track.times_s for track in self._tracks])
        numbers = np.repeat(np.arange(len(counts)), counts)
        indexes = np.concatenate([np.arange(count) for count in counts])
        order = np.argsort(times_s, kind="stable")
        pacer, started = RealTimePacer(self._paced, self._rig.actions.spec.period_s), False
        pace_setters = self._pace_setters()
        for at, next_s in zip(order, np.append(times_s[order[1:]], math.inf), strict=True):
            now_s = float(times_s[at])
            self._tracks[numbers[at]].add(int(indexes[at]), Instant(now_s, now_s))
            if next_s == now_s or (started and not all(one.period_s for one in pace_setters)):
                continue
            while (stamp_s := pacer.next_stamp(now_s)) is not None:
                started = True
                yield now_s, stamp_s

    def _pace_setters(self) -> list[Stream[Any]]:
        """A live pacer has long known these cameras' rates. This one must wait to learn them."""
        longest_s = _PACE_SETTING_PERIODS * self._rig.actions.spec.period_s
        gaps_s = {name: np.diff(np.unique(one.times_s)) for name, one in self._cameras.items()}
        return [
            self._paced.cameras[name]
            for name, gaps in gaps_s.items()
            if len(gaps) and np.median(gaps) < longest_s
        ]

    def _add_image(self, camera: str, index: int, now: Instant) -> None:
        self._paced.add_image(camera, None, now.stamp_s, now)
        if camera in self._kept.cameras:
            message = read_image(self._bag, self._sensors.cameras[camera], index)
            self._kept.add_image(camera, message, now.stamp_s, now)

    def _add_pose(self, index: int, now: Instant) -> None:
        pose = Pose.from_array(self._sensors.poses.poses[index])
        for assembler in (self._kept, self._paced):
            assembler.add_pose(pose, "", now.stamp_s, now)

    def _add_joints(self, joints: Joints, index: int, now: Instant) -> None:
        for assembler in (self._kept, self._paced):
            assembler.add_joints(joints.positions[index], now.stamp_s, now)

    def _sample(self, stamp_s: float) -> SyncedSample:
        try:
            return self._kept.sample(stamp_s)
        except InputError as error:
            for name, stream in self._kept.cameras.items():
                if (cause := str(error).removeprefix(f"{stream.name}: ")) != str(error):
                    problem = f"cannot be used at stamp {stamp_s:.3f}: {cause.rstrip('.')}"
                    raise FieldError(self._cameras[name].name, problem) from error
            raise

    def _expected_steps(self, window_s: tuple[float, float]) -> int:
        """Too many are refused."""
        span_s = min(np.ptp(track.times_s.clip(*window_s)) for track in self._tracks)
        count = sum(len(track.times_s) for track in self._tracks)
        steps = min(span_s * self._rig.actions.rate_hz + 1, count)
        with checking_limits(self._sensors.poses.name) as where:
            require_episode(int(steps), (one.size for one in self._rig.cameras), where)
        return int(steps)

    def _require_steps(self, buffer: EpisodeBuffer) -> None:
        if not buffer.samples:
            spans = dict.fromkeys(
                f"'{track.name}' from {track.times_s.min():.2f} to {track.times_s.max():.2f}"
                for track in self._tracks
            )
            raise FieldError(None, f"has no instant that all stamps cover: {', '.join(spans)}")


def read_image(bag: Bag, topic: Topic, index: int) -> Any:
    """An image message, if the size that it declares is within the limit."""
    message = bag.message(topic, index)
    if topic.kind == message_types.IMAGE:
        with checking_limits(topic.name) as where:
            require_frame(message.height, message.width, f"{where} at message {index + 1}")
    return message
