"""When to take the next snapshot, and of which instant."""

import math

from pes_ros.observation.assembler import Assembler

_WINDOW = 0.4


class RealTimePacer:
    """Keeps the control rate, yet acts on the arrival of images so that they are not left to age.

    Each tick has a window around its due time. It fires as soon as matching new images arrive in
    that window, and at the window's end otherwise. Cameras that run at the control rate set the
    pace themselves.
    """

    def __init__(self, assembler: Assembler, period_s: float) -> None:
        self._assembler = assembler
        self._period_s = period_s
        self._due_s = -math.inf
        self._last_stamp_s = -math.inf
        self._used_s = [-math.inf for _ in assembler.cameras]

    def catch_up(self) -> None:
        """Nothing to do: it never gives an instant other than the newest."""

    def next_stamp(self, now_s: float) -> float | None:
        if self._assembler.missing():
            return None
        cameras = self._assembler.cameras.values()
        newest_s = [camera.newest_s for camera in cameras]
        frame_period_s = max(camera.period_s for camera in cameras)
        all_new = all(new != used for new, used in zip(newest_s, self._used_s, strict=True))
        fresh = all_new and max(newest_s) - min(newest_s) <= 0.55 * frame_period_s
        window_s = _WINDOW * self._period_s
        if abs(frame_period_s / self._period_s - 1) < 0.05:
            if not fresh:
                return None
            self._due_s = now_s + self._period_s
        elif now_s >= self._due_s + (-window_s if fresh else window_s):
            on_time = now_s < self._due_s + self._period_s
            self._due_s = (self._due_s if on_time else now_s) + self._period_s
        else:
            return None
        stamp_s = max(newest_s)
        if stamp_s <= self._last_stamp_s:
            # Cameras slower than the control rate: the images repeat, but the state moves on.
            stamp_s = self._assembler.poses.newest_s
        self._used_s, self._last_stamp_s = newest_s, stamp_s
        return stamp_s


class LockstepPacer:
    """Gives each simulated instant once, as soon as every stream has reached it."""

    def __init__(self, assembler: Assembler) -> None:
        self._assembler = assembler
        self._last_stamp_s = -math.inf

    def catch_up(self) -> None:
        """Give the newest instant next, even a second time: no other comes until the arm moves."""
        self._last_stamp_s = max(stream.newest_s for stream in self._assembler.streams) - 1e-6

    def next_stamp(self, now_s: float) -> float | None:
        stamp_s = max(stream.first_after(self._last_stamp_s) for stream in self._assembler.streams)
        if any(stream.newest_s < stamp_s for stream in self._assembler.streams):
            return None
        self._last_stamp_s = stamp_s
        return stamp_s
