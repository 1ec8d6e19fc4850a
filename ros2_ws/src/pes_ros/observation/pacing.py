"""When to take the next sample, and of which instant."""

import math
from typing import Any

from pes_ros.observation.assembler import Assembler
from pes_ros.observation.stream import Stream
from pes_ros.timer import PeriodicTimer

_SAME_RATE = 0.05
# Half a period, and a little for jitter: up to there, a stream's newest value is its nearest.
_REACH = 0.55
# Robot state this near to an instant is not worth a wait for the next.
_STATE_REACH_S = 0.005
_PATIENCE_FRAMES = 1.3
_JITTER_S = 0.005


class RealTimePacer:
    """Keeps the control rate, yet acts on the arrival of images so that they are not left to age.

    Time is cut into control periods. In each, it fires when a frame arrives that completes a
    matched set, or at a deadline if none does. A camera at the control rate sets the pace itself.
    A slower one is not waited for: its frames repeat. Stamps rise, unless the clock goes back.
    """

    def __init__(self, assembler: Assembler, period_s: float) -> None:
        self._assembler = assembler
        self._timer = PeriodicTimer(period_s)
        self._last_stamp_s = self._matched_s = -math.inf

    def catch_up(self) -> None:
        """Nothing to do: it never gives an instant other than the newest."""

    def is_near(self, now_s: float, camera: Stream[Any]) -> bool:
        """Whether another camera should soon set off a tick with the frame that this one sent."""
        soonest_s, latest_s = self._timer.due_s - _JITTER_S, now_s + _REACH * camera.period_s
        others = (one for one in self._assembler.images if one is not camera)
        return any(soonest_s < one.received_s + one.period_s < latest_s for one in others)

    def next_stamp(self, now_s: float) -> float | None:
        streams, period_s = self._assembler.streams, self._timer.period_s
        if any(now_s - stream.received_s > stream.timeout_s for stream in streams):
            return None
        # A simulator that falls behind slows its state with its cameras, and is then followed.
        slowest_s = (1 + _SAME_RATE) * max(period_s, self._assembler.poses.period_s)
        cameras = [one for one in self._assembler.images if one.period_s < slowest_s]
        matched_s = self._newest_match_s(cameras)
        arrived, self._matched_s = matched_s != self._matched_s, matched_s
        if self._last_stamp_s > max(stream.newest_s for stream in streams):
            self._last_stamp_s = -math.inf

        for camera in cameras:
            if camera.period_s > (1 - _SAME_RATE) * period_s:
                if (frame_s := camera.last_until(matched_s)) <= self._last_stamp_s:
                    return None
                self._timer.due_s, self._last_stamp_s = now_s + period_s / 2, frame_s
                return frame_s

        is_new = matched_s > self._last_stamp_s
        frame_period_s = max((camera.period_s for camera in cameras), default=0.0)
        patience_s = min(_PATIENCE_FRAMES * frame_period_s, period_s)
        if now_s < self._timer.due_s + (0.0 if arrived and is_new else patience_s):
            return None
        stamp_s = matched_s if is_new else self._present_s(now_s)
        if stamp_s <= self._last_stamp_s:
            return None
        self._timer.tick(now_s, patience_s)
        self._last_stamp_s = stamp_s
        return stamp_s

    def _newest_match_s(self, cameras: list[Stream[Any]]) -> float:
        """The newest frame's stamp for which the other streams' nearest values have arrived."""
        poses = self._assembler.poses
        reached_s = [camera.newest_s + _REACH * camera.period_s for camera in cameras]
        if poses.period_s < (1 + _SAME_RATE) * self._timer.period_s:
            reached_s.append(poses.newest_s + max(_REACH * poses.period_s, _STATE_REACH_S))
        return max((camera.last_until(min(reached_s)) for camera in cameras), default=-math.inf)

    def _present_s(self, now_s: float) -> float:
        """The stamp that a frame would have if it arrived now. The state moves on without one."""
        cameras = self._assembler.images
        present_s = min(camera.newest_s + (now_s - camera.received_s) for camera in cameras)
        return min(present_s, self._assembler.poses.newest_s)


class LockstepPacer:
    """Gives each simulated instant once, as soon as every stream has reached it."""

    def __init__(self, assembler: Assembler) -> None:
        self._assembler = assembler
        self._last_stamp_s = -math.inf

    def catch_up(self) -> None:
        """Give the newest instant next, even a second time: no other comes until the arm moves."""
        self._last_stamp_s = max(stream.newest_s for stream in self._assembler.streams) - 1e-6

    def is_near(self, now_s: float, camera: Stream[Any]) -> bool:
        """Never, as nothing is gained by working ahead while time stands still."""
        return False

    def next_stamp(self, now_s: float) -> float | None:
        stamp_s = max(stream.first_after(self._last_stamp_s) for stream in self._assembler.streams)
        if any(stream.newest_s < stamp_s for stream in self._assembler.streams):
            return None
        self._last_stamp_s = stamp_s
        return stamp_s
