"""What the loop benchmark wrote down, and the figures that follow from it."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from typing_extensions import Self

TICK_EVENTS = ("arrived", "due", "prepared", "proposed")
"""In the policy node: the newest image came, the tick began, its images were ready, it ended."""
HOPS = ("delivery", "waiting", "preparing", "inference", "gate")
"""The times between an image's stamp, those events, and the gate's output."""
_MEMORY_POINTS = 20


class Usage(NamedTuple):
    """A process's CPU time so far, and its resident memory."""

    at_s: float
    cpu_s: float
    resident_mb: float

    @classmethod
    def of(cls, pid: int, at_s: float) -> Self:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        ticks, pages = int(fields[11]) + int(fields[12]), int(fields[21])
        return cls(at_s, ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGESIZE") / 1e6)


@dataclass
class LoopTrace:
    """The events of one run of the loop benchmark, with times on the system's clock.

    Attributes:
        outputs: For each action that reached the arm, when the gate had sent it, and the stamp of
            its observation.
        ticks_s: By an observation's stamp, the times of its `TICK_EVENTS`.
        frames_s: By camera, the stamp of each frame that was published.
        received: By camera, pairs of a frame's stamp and the policy node's count up to that frame.
    """

    outputs: list[tuple[float, float]] = field(default_factory=list)
    ticks_s: dict[float, list[float]] = field(default_factory=dict)
    frames_s: dict[str, list[float]] = field(default_factory=dict)
    received: dict[str, list[tuple[float, int]]] = field(default_factory=dict)
    usage: dict[str, list[Usage]] = field(default_factory=dict)

    def figures(self, start_s: float, end_s: float, rate_hz: float, fps: int) -> dict[str, Any]:
        outputs = np.reshape([one for one in self.outputs if start_s <= one[0] < end_s], (-1, 2))
        # One tick may fall either side of the window's edge.
        due = math.floor((end_s - start_s) * rate_hz) - 1
        missed = max(due - len(outputs), 0)
        # By camera and action, the age at the gate's output of the last frame up to its stamp.
        ages_s = np.array(
            [
                outputs[:, 0] - _last_until(stamps, outputs[:, 1])
                for stamps in self.frames_s.values()
            ]
        )
        return {
            "latency_ms": spread_ms(ages_s.min(axis=0)),
            "oldest_image_latency_ms": spread_ms(ages_s.max(axis=0)),
            "hops_ms": self._hops(outputs, ages_s.min(axis=0)),
            "ticks": len(outputs),
            "missed_ticks": missed,
            "missed_tick_rate": missed / max(due, 1),
            "longest_gap_ms": 1000 * float(np.diff([start_s, *outputs[:, 0], end_s]).max()),
            **self._losses(start_s, fps),
            "memory_mb": {name: _memory(usage) for name, usage in self.usage.items()},
            "cpu_cores": {
                name: (last.cpu_s - first.cpu_s) / (last.at_s - first.at_s)
                for name, (first, *_, last) in self.usage.items()
            },
        }

    def _hops(self, outputs: np.ndarray, latencies_s: np.ndarray) -> dict[str, Any]:
        """Each hop's spread. Its `tail` is its mean over the slowest 1% of ticks."""
        rows = [
            [sent_s - latency_s, *self.ticks_s[stamp_s], sent_s]
            for (sent_s, stamp_s), latency_s in zip(outputs, latencies_s, strict=True)
            if stamp_s in self.ticks_s
        ]
        if not rows:
            return {}
        hops_s = np.diff(rows)
        slowest_s = hops_s[np.argsort(-hops_s.sum(axis=1))[: math.ceil(len(rows) / 100)]]
        return {
            name: spread_ms(hops_s[:, at]) | {"tail": 1000 * float(slowest_s[:, at].mean())}
            for at, name in enumerate(HOPS)
        }

    def _losses(self, start_s: float, fps: int) -> dict[str, Any]:
        """Against the camera's nominal rate, so a frame that was never sent is lost too."""
        due = arrived = 0
        for counts in self.received.values():
            first_s, first = max((one for one in counts if one[0] <= start_s), default=counts[0])
            last_s, last = counts[-1]
            due += round((last_s - first_s) * fps)
            arrived += last - first
        lost = max(due - arrived, 0)
        return {"frames": due, "lost_frames": lost, "lost_frame_rate": lost / due if due else None}


def _last_until(stamps_s: list[float], limits_s: np.ndarray) -> np.ndarray:
    # A stamp is rounded on each trip through a message.
    indices = np.searchsorted(stamps_s, limits_s + 1e-6) - 1
    return np.array(stamps_s)[np.maximum(indices, 0)]


def spread_ms(values_s: np.ndarray) -> dict[str, float | None]:
    shares = {"p50": 50, "p99": 99, "max": 100}
    return {
        name: 1000 * float(np.percentile(values_s, share)) if values_s.size else None
        for name, share in shares.items()
    }


def _memory(usage: list[Usage]) -> dict[str, Any]:
    """`series` holds the medians of equal parts of the run. `growth` is the last less the first."""
    parts = np.array_split([one.resident_mb for one in usage], min(len(usage), _MEMORY_POINTS))
    series = [round(float(np.median(part)), 2) for part in parts]
    return {"series": series, "growth": round(series[-1] - series[0], 2)}
