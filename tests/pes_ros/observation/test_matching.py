"""Streams are matched by stamp, and the control rate holds."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.graph.rigs import CAMERA, make_rig
from tests.support.stand_ins.sensor_feed import Sender, run

pytestmark = pytest.mark.slow

RIG = make_rig()
TICKS = 70  # In the 3.5 s that count.


def assert_rate_holds(ticks, expected=TICKS, longest_s=0.095):
    assert ticks.faults == []
    assert abs(len(ticks.at_s) - expected) <= 1
    assert np.diff(ticks.at_s).max() < longest_s
    assert np.diff(ticks.stamp_s).min() > 0


def offsets_s(ticks):
    """The worst distance of each camera's frame from the pose that goes with it."""
    return np.abs(ticks.images_s - ticks.pose_s[:, None]).max(axis=0)


@pytest.mark.parametrize("phase_s", [0.0, 0.01, 0.025, 0.05])
def test_cameras_at_15_and_30_hz_are_matched_with_state_at_500_hz(phase_s):
    ticks = run(RIG, [Sender(15, phase_s), Sender(30)])
    assert_rate_holds(ticks)
    slow_s, fast_s = offsets_s(ticks)
    assert fast_s <= 0.0011
    assert slow_s <= 1 / 15 + 0.0011


@settings(max_examples=12)
@given(
    phase_s=st.floats(0, 1 / 30),
    delay_s=st.floats(0.005, 0.09),
    rate_hz=st.sampled_from([29.97, 30, 60]),
    jitter_s=st.floats(0, 0.002),
)
def test_free_running_cameras_with_unequal_delays_are_matched(phase_s, delay_s, rate_hz, jitter_s):
    cameras = [Sender(30, jitter_s=jitter_s), Sender(rate_hz, phase_s, delay_s, jitter_s)]
    ticks = run(RIG, cameras)
    assert_rate_holds(ticks)
    assert np.abs(ticks.pose_s - ticks.stamp_s).max() <= 0.0011
    assert offsets_s(ticks).max() <= 0.02 + jitter_s


@pytest.mark.parametrize("control_hz", [10, 20, 25])
@pytest.mark.parametrize("phase_s", [0.0, 0.008, 0.0167, 0.03])
def test_a_tick_fires_as_its_newest_frame_arrives(phase_s, control_hz):
    ticks = run(make_rig(actions={"rate_hz": control_hz}), [Sender(30), Sender(30, phase_s)])
    assert_rate_holds(ticks, 3.5 * control_hz, 1 / control_hz + 0.034)
    np.testing.assert_allclose(ticks.at_s - ticks.images_s.max(axis=1), 0.03, atol=1e-6)


@pytest.mark.parametrize("phase_s", [0.002, 0.008, 0.014, 0.03])
def test_a_ticks_older_frame_can_be_encoded_early_and_few_others_are(phase_s):
    ticks = run(make_rig(actions={"rate_hz": 10}), [Sender(30), Sender(30, phase_s)])
    assert set(ticks.images_s.min(axis=1)[1:]) <= set(ticks.early_s)
    assert len(ticks.early_s) <= 2 * len(ticks.at_s) + 2


@pytest.mark.parametrize("jitter_s", [0.0, 0.004])
@pytest.mark.parametrize("other", [Sender(20), Sender(20, 0.025), Sender(20, 0.04), Sender(30)])
def test_a_camera_at_the_control_rate_has_each_frame_used_once(other, jitter_s):
    ticks = run(RIG, [Sender(20, jitter_s=jitter_s), other])
    assert_rate_holds(ticks)
    np.testing.assert_allclose(np.diff(ticks.images_s[:, 0]), 0.05, atol=2 * jitter_s + 1e-6)


@pytest.mark.parametrize(("camera_hz", "control_hz"), [(15, 20), (30, 100)])
def test_slow_cameras_repeat_while_the_state_moves_on_in_step(camera_hz, control_hz):
    ticks = run(make_rig(actions={"rate_hz": control_hz}), [Sender(camera_hz)] * 2)
    assert_rate_holds(ticks, 3.5 * control_hz, 1 / control_hz + 0.003)
    np.testing.assert_allclose(np.diff(ticks.pose_s), 1 / control_hz, atol=0.0041)
    assert offsets_s(ticks).max() <= 1 / camera_hz + 0.0011


def test_lost_frames_cost_no_ticks():
    rig = make_rig(timeouts={"camera_s": 0.3})
    assert_rate_holds(run(rig, [Sender(30, loss=0.1), Sender(30, 0.01, loss=0.1)]), longest_s=0.1)


def test_a_state_that_arrives_after_the_images_is_waited_for():
    ticks = run(RIG, [Sender(30, delay_s=0.002)] * 2, Sender(500, delay_s=0.04))
    assert_rate_holds(ticks)
    assert offsets_s(ticks).max() <= 0.006


def test_a_simulator_that_runs_slow_gives_each_step_once():
    step = Sender(16, delay_s=0.002)
    ticks = run(RIG, [step, step], Sender(16, delay_s=0.001))
    np.testing.assert_allclose(np.diff(ticks.pose_s), 1 / 16)
    assert offsets_s(ticks).max() < 1e-9


def test_measured_latencies_are_taken_off_before_matching():
    cameras = [Sender(30, delay_s=0.07, late_s=0.065), Sender(30, delay_s=0.03, late_s=0.025)]
    state = Sender(500, delay_s=0.012, late_s=0.01)
    latencies = {"front": 0.065, "side": 0.025}
    rig = make_rig(
        cameras=[CAMERA | {"name": name, "latency_s": one} for name, one in latencies.items()],
        arm={"latency_s": 0.01},
    )
    ticks = run(rig, cameras, state)
    assert_rate_holds(ticks)
    assert offsets_s(ticks).max() <= 0.0011
    assert offsets_s(run(RIG, cameras, state)).max() > 0.04


def test_a_stalled_camera_is_named_in_time_and_ticks_resume_without_a_burst():
    ticks = run(RIG, [Sender(30), Sender(30, silent_s=(1.0, 2.0))])
    first_s, fault = ticks.faults[0]
    assert fault == "camera 'side' (side/image_raw) went stale"
    assert 1.0 < first_s < 1.0 + 0.03 + RIG.timeouts.camera_s
    assert ticks.faults[-1][0] < 2.07
    assert not ((ticks.at_s >= first_s) & (ticks.at_s < 2.029)).any()
    assert abs((ticks.at_s > 2).sum() - 40) <= 1
