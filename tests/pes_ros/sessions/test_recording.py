import multiprocessing
import random
import time

import numpy as np
import pytest

from pes_models.dataset.folder import episode_paths, open_dataset
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_ros.control.commands import SHUTTING_DOWN
from pes_ros.sessions.recording import Recording
from tests.support.cells.teleop_cell import HARDWARE_ACTIONS, TeleopCell
from tests.support.full_disk import full_disk
from tests.support.graph.rigs import STAND_IN
from tests.support.stand_ins.arm import HOME

pytestmark = pytest.mark.slow


def recording(out, **rig_changes):
    cell = TeleopCell(**rig_changes).armed()
    cell.begin(Recording(cell, out))
    cell.until_phase("waiting")
    cell.until(lambda: not cell.gate.just_armed)
    return cell


def demonstrate(cell, seconds=0.5, verdict="accept"):
    cell.tap("start")
    cell.hold(seconds, "deadman", y=0.2)
    cell.tap(verdict)


def test_saved_takes_are_kept_discarded_ones_are_not_and_a_new_run_resumes(tmp_path):
    cell = recording(tmp_path)
    for verdict in ("accept", "reject", "accept"):
        demonstrate(cell, verdict=verdict)
    earlier = [path.read_bytes() for path in episode_paths(tmp_path)]
    cell = recording(tmp_path)
    assert cell.said[-1].message.endswith("episode 2")
    demonstrate(cell)
    assert len(open_dataset(tmp_path).episodes) == 3
    assert [path.read_bytes() for path in episode_paths(tmp_path)[:2]] == earlier
    with pytest.raises(InputError, match="action references differ"):
        recording(tmp_path, actions=HARDWARE_ACTIONS | {"reference": "measured"})


@pytest.mark.parametrize("actions", [HARDWARE_ACTIONS, {"reference": "measured"}])
def test_replaying_the_labels_reproduces_the_targets(tmp_path, actions):
    cell = recording(tmp_path, actions=actions)
    cell.tap("start")
    cell.hold(0.5, "deadman", x=1, yaw=-1)
    cell.hold(0.5, "deadman", "gripper", y=-0.5, z=0.3)
    cell.hold(0.8, "deadman")
    commanded = cell.outputs[-1].pose
    cell.hold(0.5)
    cell.tap("accept")

    (episode,) = open_dataset(tmp_path).episodes
    target = HOME
    for action, pose, stored in zip(episode.action, episode.pose, episode.target, strict=True):
        target = episode.setup.actions.target(action, Pose.from_array(pose), target)
        assert target.distance_m(Pose.from_array(stored)) < 1e-6
        assert target.angle_rad(Pose.from_array(stored)) < 1e-5
    assert commanded.distance_m(HOME) > 0.02
    assert target.distance_m(commanded) < 0.002
    closes = np.flatnonzero(np.diff(episode.action[:, 6])) + 1
    assert (episode.stamps_s[closes] - episode.stamps_s[0]).tolist() == pytest.approx(
        [0.6], abs=0.1
    )


def test_a_steady_speed_gives_steady_labels_though_frames_come_unevenly(tmp_path):
    cell = recording(tmp_path)
    cell.hold(0.3, "deadman", x=0.5)
    cell.hold(1.5, "deadman", "start", x=0.5)
    cell.hold(0.05, "deadman", "accept", x=0.5)
    (episode,) = open_dataset(tmp_path).episodes
    assert np.ptp(np.diff(episode.stamps_s)) > 0.02
    np.testing.assert_allclose(episode.action[:-2, 0], 0.5 * 0.15 / 0.25, atol=0.03)


def test_letting_go_at_speed_is_not_labelled_as_a_step_back(tmp_path):
    cell = recording(tmp_path)
    cell.tap("start")
    for _ in range(2):
        cell.hold(0.6, "deadman", x=1)
        cell.hold(0.5)
    cell.tap("accept")
    (episode,) = open_dataset(tmp_path).episodes
    assert np.diff(episode.target[:, 0]).min() < -0.01
    assert episode.action[:, 0].min() == 0
    assert episode.action[:, 0].max() == pytest.approx(0.6, abs=0.03)


def test_a_stall_of_200_ms_keeps_real_stamps_and_true_labels_and_is_reported(tmp_path):
    cell = recording(tmp_path)
    cell.tap("start")
    cell.hold(0.5, "deadman", x=0.5)
    cell.dead.add("source")
    cell.wait(0.2)
    cell.dead.remove("source")
    cell.wait(0.5)
    cell.tap("accept")
    (episode,) = open_dataset(tmp_path).episodes
    gap_s = np.diff(episode.stamps_s).max()
    assert 0.2 <= gap_s <= 0.3
    assert cell.session.outcome.endswith(f"Gaps: 1, the longest {gap_s * 1000:.0f} ms")
    assert episode.action[:, 0].max() == pytest.approx(0.3, abs=0.03)


def test_a_full_disk_loses_nothing_and_saving_can_be_retried(tmp_path):
    cell = recording(tmp_path)
    demonstrate(cell)
    with full_disk(tmp_path):
        demonstrate(cell, seconds=1)
        cell.tap("accept")
    assert "No space left" in cell.said[-1].message
    assert [path.name for path in tmp_path.iterdir()] == ["episode_000000.h5"]
    cell.tap("accept")
    first, second = open_dataset(tmp_path).episodes
    assert len(second) == pytest.approx(len(first) + 10, abs=1)


def test_a_stalled_camera_stops_the_arm_and_is_named_and_the_episode_can_be_saved(tmp_path):
    cell = recording(tmp_path)
    cell.tap("start")
    cell.hold(0.5, "deadman", x=0.5)
    cell.dead.add("side")
    assert cell.until(lambda: cell.gate.mode == "stopped") <= 0.25
    assert "camera 'side'" in cell.gate.reason
    assert "camera 'side'" in cell.said[-1].message
    cell.tap("accept")
    assert len(open_dataset(tmp_path).episodes[0]) >= 10

    cell.tap("start")
    cell.dead.remove("side")
    cell.tap("arm")
    assert cell.said[-1].phase == "waiting"


def test_homing_is_never_recorded(tmp_path):
    cell = recording(tmp_path)
    cell.tap("start")
    cell.hold(0.5, "deadman", x=1)
    cell.hold(0.1, "deadman", "home")
    assert cell.said[-1].phase == "ended"
    cell.hold(0.1, "deadman", "reject")
    cell.hold(0.1, "deadman", "start")
    assert cell.said[-1].message.endswith("Not yet: homing is driving")


def record_for_ever(out, pipe):
    cell = recording(out)
    pipe.send(None)
    while True:
        cell.tap("start")
        cell.tap("accept")
        pipe.send(cell.session.outcome.split()[4].rstrip("."))


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_fifty_sigkills_lose_no_finished_episode(tmp_path):
    """Every second kill waits for a write to begin, since those are the moments that matter."""
    fork, rng = multiprocessing.get_context("fork"), random.Random(0)
    reported, torn = [], 0
    for kill in range(50):
        ours, theirs = fork.Pipe(duplex=False)
        process = fork.Process(target=record_for_ever, args=(tmp_path, theirs))
        process.start()
        try:
            assert ours.poll(60)
            # However slow the machine is, some are reported saved.
            for _ in range(2 if kill % 10 == 0 else 0):
                reported.append(ours.recv())
            time.sleep(rng.uniform(0, 0.05))
            while kill % 2 and process.is_alive() and not any(tmp_path.glob(".*")):
                time.sleep(0.0001)
            assert process.is_alive()
        finally:
            process.kill()
            process.join()
        while ours.poll():
            reported.append(ours.recv())
        leftovers = list(tmp_path.glob(".*.partial"))
        assert len(leftovers) <= 1
        torn += len(leftovers)

    cell = recording(tmp_path)
    demonstrate(cell)
    saved = [name for name in reported if name]
    assert torn
    assert len(set(saved)) == len(saved) > 0
    assert set(saved) < {path.name for path in episode_paths(tmp_path)}
    assert sorted(tmp_path.iterdir()) == episode_paths(tmp_path)
    assert all(episode.observations() for episode in open_dataset(tmp_path).episodes)


@pytest.mark.parametrize("stopped_first", [True, False])
def test_ctrl_c_keeps_an_episode_aside_and_says_where(tmp_path, stopped_first):
    cell = recording(tmp_path)
    cell.tap("start")
    cell.hold(0.5, "deadman", x=0.5)
    if stopped_first:
        cell.halt(SHUTTING_DOWN)
        cell.until_phase("ended")
    cell.end()
    (kept,) = episode_paths(tmp_path / "removed")
    assert str(kept) in cell.said[-1].message
    assert len(open_dataset(kept.parent).episodes[0]) >= 10
    assert episode_paths(tmp_path) == []


def test_reject_after_a_mistaken_accept_sets_that_episode_aside_and_no_other(tmp_path):
    cell = recording(tmp_path)
    demonstrate(cell)
    demonstrate(cell, verdict="reject")
    cell.tap("reject")
    demonstrate(cell)
    first, second = episode_paths(tmp_path)
    cell.tap("reject")
    cell.tap("reject")
    assert episode_paths(tmp_path) == [first]
    assert [path.name for path in episode_paths(tmp_path / "removed")] == [second.name]
    assert cell.said[-1].episodes == 1


def test_an_episode_ends_while_it_can_still_be_saved(tmp_path, monkeypatch):
    for module in ("pes_models.files.limits", "pes_ros.sessions.episode_buffer"):
        monkeypatch.setattr(f"{module}.MAX_EPISODE_BYTES", 1_500_000, raising=False)
    cell = recording(
        tmp_path, cameras=[one | {"full_frames": False} for one in STAND_IN["cameras"]]
    )
    demonstrate(cell, seconds=1.5)
    (episode,) = open_dataset(tmp_path).episodes
    assert not episode.full_frames
    arrays = [*episode.images.values(), *episode.extras.values()]
    assert sum(array.nbytes for array in arrays) > 1_485_000
