"""The replay session, through the gate, on the stand-in arm."""

from dataclasses import replace

import numpy as np
import pytest

from pes_models.anchors.anchor_set import build_anchors, check_anchors
from pes_models.dataset.folder import open_dataset
from pes_models.errors import InputError
from pes_ros.sessions.replaying import Replaying, ReplayPlan
from tests.support.cells.cell import Cell
from tests.support.cells.demonstrations import demonstrate
from tests.support.full_disk import full_disk
from tests.support.stand_ins.arm import HOME, Cube, StandInArm
from tests.support.synthetic import make_setup, write_dataset

CUBE = np.array([0.48, 0.03, 0.2])


def demonstration(number):
    """PoseBounds, grasp and lift, on the same kind of arm."""
    arm, grasp = StandInArm(cube=Cube(CUBE.copy()), seed=number), HOME.moved(CUBE - HOME.position)
    legs = ((grasp, False, 28), (grasp, True, 16), (HOME, True, 10))
    return demonstrate(make_setup(("front", "old"), reference="target"), arm, legs, number)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("source") / "d1", [*map(demonstration, range(2))])


def replay_next(cell, cube_offset=(0, 0, 0)):
    cell.until_phase("waiting")
    cell.arm.cube = Cube(CUBE + cube_offset)
    finished = cell.session.episodes
    cell.press_start()
    cell.until(lambda: cell.session.episodes > finished)
    return cell.session.outcome


def test_a_misplaced_cube_is_caught_and_that_episode_can_be_redone_alone(source, tmp_path):
    out = tmp_path / "d2"
    anchors = build_anchors([source], tmp_path / "anchors.json", count=8)
    cell = Cell(StandInArm()).armed()
    cell.begin(Replaying(cell, ReplayPlan(source, out, anchors=tmp_path / "anchors.json")))
    assert "is replayed" in replay_next(cell)
    assert "failed" in replay_next(cell, cube_offset=(0.03, 0, 0))
    assert "only:=1" in cell.said[-1].message
    assert cell.gate.mode == "stopped"
    with pytest.raises(InputError, match="1"):
        check_anchors(anchors, open_dataset(out))

    cell.armed().begin(Replaying(cell, ReplayPlan(source, out)))
    assert "Episode 1 is replayed" in replay_next(cell)
    replays = open_dataset(out)
    check_anchors(anchors, replays)
    for original in open_dataset(source).episodes:
        replay = replays.by_source()[original.id]
        assert np.array_equal(replay.action, original.action)
        assert np.percentile(replay.replay.position_error_m, 95) <= 0.005
        assert replay.setup.camera_names == ("front", "side")


def test_the_operator_can_reject_the_last_replay(source, tmp_path):
    cell = Cell(StandInArm()).armed()
    cell.begin(Replaying(cell, ReplayPlan(source, tmp_path)))
    replay_next(cell)
    assert len(open_dataset(tmp_path).by_source()) == 1
    with full_disk(tmp_path), pytest.raises(OSError, match="No space"):
        cell.session.reject_last()
    cell.session.reject_last()
    assert open_dataset(tmp_path).by_source() == {}


def test_a_replay_names_a_camera_that_showed_nothing(source, tmp_path):
    cell = Cell(StandInArm(cube=Cube(CUBE.copy()))).armed()
    cell.begin(Replaying(cell, ReplayPlan(source, tmp_path, count=1, home_first=False)))
    cell.press_start()
    cell.until_phase("finished")
    assert "Camera 'side' shows only one colour" in cell.session.outcome


def test_two_episodes_give_only_a_blend_and_the_arm_points_to_the_grasp(source, tmp_path):
    cell = Cell().armed()
    cell.begin(Replaying(cell, ReplayPlan(source, tmp_path, home_first=False)))
    cell.wait(2)
    ((advice, picture),) = cell.guides
    assert (advice.episode, advice.camera, advice.verdict) == (0, "front", "unsure")
    assert picture[24:].mean() == pytest.approx(140, abs=1)
    assert cell.arm.pose().distance_m(HOME) < 1e-9
    cell.buttons.append("accept")
    cell.until_phase("pointing")
    cell.until_phase("waiting")
    assert np.allclose(cell.arm.pose().position, (*CUBE[:2], CUBE[2] + 0.02), atol=0.004)


def test_a_camera_that_the_monitor_has_faulted_is_no_guide(source, tmp_path):
    cell = Cell().armed()
    plan = ReplayPlan(source, tmp_path, home_first=False, changed_cameras=("front",))
    cell.begin(Replaying(cell, plan))
    cell.wait(1)
    assert cell.said[-1].message.endswith("replay/point shows where")
    assert cell.guides == []


def test_wrong_inputs_are_refused_before_anything_moves(source, tmp_path):
    other = write_dataset(tmp_path / "other", [demonstration(5)])
    for plan, cause in (
        (ReplayPlan(source, source), "own source"),
        (ReplayPlan(source, other), "not a replay"),
        (ReplayPlan(source, tmp_path / "new", only=(2,)), "0 to 1"),
        (ReplayPlan(source, tmp_path / "new", guide_camera="side"), "Valid choices: front"),
    ):
        with pytest.raises(InputError, match=cause):
            Replaying(Cell(), plan)
    assert not (tmp_path / "new").exists()


def test_a_replay_survives_a_full_disk(source, tmp_path):
    cell = Cell(StandInArm(cube=Cube(CUBE.copy()))).armed()
    cell.begin(Replaying(cell, ReplayPlan(source, tmp_path, count=1)))
    with full_disk(tmp_path):
        cell.press_start()
        cell.until(lambda: "Not saved yet" in cell.said[-1].message)
    cell.until_phase("finished")
    assert len(open_dataset(tmp_path).by_source()) == 1


def test_an_episode_that_is_mostly_gaps_is_skipped_and_no_obstacle_is_blamed(tmp_path):
    sound = demonstration(0)
    gappy = replace(sound, stamps_s=sound.stamps_s * 3)
    source = write_dataset(tmp_path / "source", [gappy])
    cell = Cell().armed()
    cell.begin(Replaying(cell, ReplayPlan(source, tmp_path / "out")))
    cell.wait(0.1)
    assert cell.said[-1].phase == "finished"
    assert "Skipped 1" in cell.said[-1].message
    with pytest.raises(InputError, match="mostly gaps"):
        Replaying(cell, ReplayPlan(source, tmp_path / "out", only=(0,)))


def test_an_episode_that_turns_past_the_rigs_bound_is_refused_by_name(source, tmp_path):
    turned = {"position_m": [0.4, 0, 0.3], "quaternion_xyzw": [0, 1, 0, 0]}
    with pytest.raises(InputError, match="max_angle_from_home_rad"):
        Replaying(Cell(home=turned), ReplayPlan(source, tmp_path))
