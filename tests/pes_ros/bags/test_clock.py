"""Whatever one topic's stamps do, its messages get their true times, and no other is blamed."""

import numpy as np
import pytest

from pes_models.exchange.importer import FieldError
from pes_ros.bags.clock.timing import Clock
from pes_ros.bags.storage import message_types
from pes_ros.bags.storage.bag import Topic
from pes_ros.rig.schema import Timeouts
from tests.support.stamp_faults import FAULTS, LIKE_A_DELAY, SECOND

START_NS = 1_750_000_000 * SECOND + 123_456_789
SENSORS = {
    "pose": (message_types.POSE, 250, 0.001),
    "joints": (message_types.JOINTS, 50, 0.002),
    "front": (message_types.IMAGE, 30, 0.02),
    "wrist": (message_types.IMAGE, 15, 0.03),
}
RECORDERS = {
    "on the same clock": lambda ns: ns,
    "on another machine": lambda ns: ns + 500 * SECOND,
    "beside a slow simulator": lambda ns: 2 * ns - START_NS + 500 * SECOND,
}


def judged(faults=None, recorder=lambda ns: ns, arrivals=None):
    """By topic, the worst error of its times in seconds, or its refusal. And the remarks."""
    rng, topics, truth_ns = np.random.default_rng(0), {}, {}
    for name, (kind, rate_hz, delay_s) in SENSORS.items():
        true_ns = START_NS + (np.arange(rng.uniform(0, 0.004), 4, 1 / rate_hz) * 1e9).astype(int)
        log_ns = true_ns + ((delay_s + rng.uniform(0, 0.003, len(true_ns))) * 1e9).astype(int)
        log_ns = recorder((arrivals or {}).get(name, lambda ns: ns)(log_ns))
        stamp_ns = (faults or {}).get(name, lambda ns: ns)(true_ns)
        numbers, order = np.arange(len(log_ns)), np.argsort(log_ns, kind="stable")
        places = np.column_stack([0 * numbers, numbers, 0 * numbers])
        topics[name] = Topic(name, kind, log_ns[order], stamp_ns[order], numbers, places)
        truth_ns[name] = true_ns[order]
    remarks, errors = [], {}
    clock = Clock(list(topics.values()), Timeouts(), remarks)
    for name, topic in topics.items():
        try:
            errors[name] = np.abs(clock.times_s(topic) - truth_ns[name] / 1e9).max()
        except FieldError as refusal:
            errors[name] = refusal
    return errors, remarks


@pytest.mark.parametrize("recorder", RECORDERS)
@pytest.mark.parametrize("faulty", SENSORS)
def test_wrong_stamps_give_way_to_the_time_of_arrival(faulty, recorder):
    for name, fault in FAULTS.items():
        errors, remarks = judged({faulty: fault}, RECORDERS[recorder])
        assert [remark.split("'")[1] for remark in remarks] == [faulty], (name, errors, remarks)
        # Its own delay is then unknown.
        assert errors.pop(faulty) < 0.04, name
        assert max(errors.values()) < 1e-6, name


@pytest.mark.parametrize("recorder", RECORDERS)
@pytest.mark.parametrize("faulty", SENSORS)
def test_stamps_that_may_be_wrong_or_only_late_are_refused(faulty, recorder):
    for name, fault in LIKE_A_DELAY.items():
        errors, remarks = judged({faulty: fault}, RECORDERS[recorder])
        assert "its clock is off, or it is delayed" in str(errors.pop(faulty)), name
        assert (max(errors.values()) < 1e-6, remarks) == (True, []), name


@pytest.mark.parametrize("faulty", [("pose", "joints"), ("front", "wrist"), tuple(SENSORS)])
@pytest.mark.parametrize("fault", ["zero", "microseconds", "rounded seconds", "whole seconds"])
def test_topics_that_share_a_faulty_driver_do_not_outvote_the_others(faulty, fault):
    errors, remarks = judged(dict.fromkeys(faulty, FAULTS[fault]))
    assert {remark.split("'")[1] for remark in remarks} == set(faulty)
    assert max(errors.values()) < 0.04


def stalled(ns):
    held = (ns > START_NS + SECOND) & (ns < START_NS + 2.5 * SECOND)
    return np.where(held, START_NS + 5 * SECOND // 2 + np.arange(len(ns)), ns)


def overtaken(ns):
    return ns + (np.arange(len(ns)) % 25 == 7) * (SECOND // 8)


@pytest.mark.parametrize("late", [*([name] for name in SENSORS), list(SENSORS)])
@pytest.mark.parametrize("delay", [stalled, overtaken])
def test_right_stamps_stand_however_their_messages_are_held_up(late, delay):
    errors, remarks = judged(arrivals=dict.fromkeys(late, delay))
    assert (max(errors.values()) < 1e-6, remarks) == (True, [])


def test_wrong_stamps_and_a_stall_together_leave_nothing_to_go_by():
    errors, _ = judged({"front": FAULTS["zero"]}, arrivals={"front": stalled})
    assert "did not arrive evenly" in str(errors["front"])


def test_a_simulator_that_was_reset_is_refused_without_blame():
    with pytest.raises(FieldError, match="goes back in time") as refusal:
        judged(dict.fromkeys(SENSORS, FAULTS["jumps far back"]))
    assert refusal.value.field is None
