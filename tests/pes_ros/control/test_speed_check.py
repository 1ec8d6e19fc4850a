"""`pes jog`'s move at top speed."""

import io
import re

import numpy as np
import pytest

from pes_models.robot.geometry import Pose
from pes_ros.control.speed_check import Stroke, response, stroke_from
from tests.support.graph.ready_rigs import start_gate
from tests.support.graph.rigs import make_rig, write_rig
from tests.support.stand_ins.arm import HOME, StandInArm

pytestmark = pytest.mark.slow

RIG = make_rig()


def try_stroke(arm):
    stroke, sent, seen = Stroke(HOME, HOME.moved((0, 0, 0.15)), RIG.limits), [], []
    while not stroke.done:
        seen.append((len(seen) / 100, arm.pose()))
        sent.append((len(sent) / 100, stroke.advance(seen[-1][1], 0.01)))
        arm.command(sent[-1][1], None)
        arm.advance(0.01)
    return stroke, sent, seen


@pytest.mark.parametrize(("delay_s", "lag_s"), [(0.02, 0.03), (0.1, 0.1), (0.05, 0.3), (0.7, 0.05)])
def test_the_delay_is_dead_time_and_lag_together_whatever_the_noise(delay_s, lag_s):
    found = response(*try_stroke(StandInArm(delay_s=delay_s, lag_s=lag_s)))
    assert found.delay_s == pytest.approx(delay_s + lag_s, abs=0.02)


def test_a_blocked_arm_ends_the_stroke_and_is_not_pushed_to_the_gates_limit():
    stroke, sent, _ = try_stroke(StandInArm(blocked=True))
    assert not stroke.followed
    assert max(pose.distance_m(HOME) for _, pose in sent) < RIG.limits.max_lead_m


def test_the_stroke_goes_up_or_level_and_stays_in_the_workspace():
    np.testing.assert_allclose(stroke_from(HOME, RIG.workspace), (0, 0, 0.15))
    corner = Pose(np.array(RIG.workspace.max_m))
    np.testing.assert_allclose(stroke_from(corner, RIG.workspace), (-0.15, 0, 0))
    narrow = RIG.workspace.changed(min_m=(0.35, -0.05, 0.05), max_m=(0.45, 0.05, 0.35))
    assert stroke_from(HOME, narrow) is None


def test_the_jog_measures_the_arm_through_the_gate(lab, pes, tmp_path, monkeypatch):
    path = write_rig(tmp_path)
    lab.driver("arm", "arm", rig=str(path))
    start_gate(lab, path)
    lab.arm()
    monkeypatch.setattr("sys.stdin", io.StringIO("\n" + "\ny\n" * 3 + "y\n"))
    status, out, err = pes.run("jog", path)
    assert status == 0, err
    assert "15 cm up at 0.25 m/s" in err
    # The stand-in's own 0.2 s, and whatever a busy machine adds.
    assert 0.18 < float(re.search(r"arm.command_delay_s: (\S+)", out)[1]) < 0.6
    assert "limits.max_speed_m_s" in out
    lab.until(lambda: lab.gate.mode == "disarmed")
