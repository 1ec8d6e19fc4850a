"""The loop benchmark's figures, from traces whose truth is known."""

import mmap
import os

import numpy as np
import pytest

from pes_ros.loop_trace import LoopTrace, Usage

FRONT_S = np.arange(0, 12, 1 / 30)
SIDE_S = FRONT_S + 0.008


def figures(ticks=range(240), lost=0):
    used_s = [SIDE_S[int(1.5 * tick)] for tick in ticks]
    counts = [(0.5, 15), (5.5, 165), (10.5, 315)]
    trace = LoopTrace(
        outputs=[(stamp_s + 0.005, stamp_s) for stamp_s in used_s],
        frames_s={"front": [*FRONT_S], "side": [*SIDE_S]},
        received={"front": counts, "side": [*counts[:2], (10.5, 315 - lost)]},
        usage={"policy": [Usage(at_s, at_s / 4, 100 + at_s) for at_s in range(1, 12)]},
    )
    return trace.figures(1, 11, rate_hz=20, fps=30)


def test_latency_runs_from_each_images_stamp_to_the_gates_output():
    result = figures()
    assert result["latency_ms"] == pytest.approx({"p50": 5, "p99": 5, "max": 5})
    assert result["oldest_image_latency_ms"]["p99"] == pytest.approx(13)
    assert (result["ticks"], result["missed_ticks"], result["lost_frames"]) == (200, 0, 0)


def test_the_hop_that_makes_the_tail_shows_although_another_is_longer_as_a_rule():
    trace = LoopTrace(frames_s={"front": [*FRONT_S]})
    for tick, stamp_s in enumerate(FRONT_S):
        hops_ms = [1, 0, 20 if tick % 90 == 45 else 2, 4, 1]
        *trace.ticks_s[stamp_s], sent_s = stamp_s + np.cumsum(hops_ms) / 1000
        trace.outputs.append((sent_s, stamp_s))
    hops = trace.figures(0, 12, rate_hz=30, fps=30)["hops_ms"]
    assert [one["p50"] for one in hops.values()] == pytest.approx([1, 0, 2, 4, 1])
    assert [one["tail"] for one in hops.values()] == pytest.approx([1, 0, 20, 4, 1])


def test_missed_ticks_lost_frames_and_a_leak_all_show():
    result = figures([*range(100), *range(110, 240)], lost=6)
    assert result["missed_ticks"] == 9
    assert result["longest_gap_ms"] == pytest.approx(567, abs=1)
    assert result["lost_frame_rate"] == pytest.approx(0.01)
    assert result["memory_mb"]["policy"]["growth"] == 10
    assert result["cpu_cores"]["policy"] == 0.25


def test_a_loop_that_never_ticks_has_missed_everything():
    result = figures(ticks=[])
    assert (result["missed_tick_rate"], result["latency_ms"]["p99"]) == (1, None)


def test_resident_memory_follows_an_allocation():
    before = Usage.of(os.getpid(), 0)
    # Mapped afresh, since the heap may hold freed memory that is still resident.
    block = np.frombuffer(mmap.mmap(-1, 100_000_000), np.uint8)
    block[:] = 1
    grown_mb = Usage.of(os.getpid(), 0).resident_mb - before.resident_mb
    assert grown_mb == pytest.approx(block.nbytes / 1e6, abs=20)
