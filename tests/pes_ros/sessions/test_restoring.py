"""From a camera's move to an accepted restoration, with simulated cameras and no clock."""

import pytest

from perception_stitching.operations.collect import collect
from perception_stitching.operations.sim_snapshot import sim_snapshot
from perception_stitching.operations.train import train
from pes_calibration.restore.snapshot_folder import write_snapshot
from pes_models.anchors.anchor_set import build_anchors
from pes_models.config.manifest import read_manifest
from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.files.output_kinds import SNAPSHOT
from pes_ros.rig.loading import rig_path
from pes_ros.sessions.restoring.store import RestorationStore
from pes_sim.world import World
from tests.support.cells.restoring_cell import NAMES, RestoringCell
from tests.support.simulation import follow_expert

pytestmark = pytest.mark.slow

TURNED = "agentview+orbit50"


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    """Untaught policies, `base` and one `turned` for the new view, and snapshots."""
    folder = tmp_path_factory.mktemp("shelf")
    dataset, anchors = folder / "dataset", folder / "anchors.json"
    collect(dataset, task="lift", cameras=[*NAMES, TURNED], episodes=5, workers=1)
    build_anchors([dataset], anchors, count=8)
    for name, second in (("base", "agentview"), ("turned", TURNED)):
        train(dataset, anchors, folder / name, cameras=["frontview", second], steps=1)
    with World(read_manifest(folder / "base").setup) as world:
        for name, second in (("old", "agentview"), ("other", "agentview+orbit-30")):
            snapshot = sim_snapshot(world, ["frontview", second], 1)
            write_snapshot(snapshot, Output(folder / name, SNAPSHOT))
        yield folder, world, {}


@pytest.fixture
def start(shelf, tmp_path):
    """Starts the monitor, as often as a test restarts it."""
    folder, world, known = shelf
    world.reset(7)
    world.home()

    def started(view="agentview", policy="base", source="old"):
        cell = RestoringCell(world, folder / policy, tmp_path, known, view, folder / source)
        cell.look(4)
        return cell

    return started


@pytest.fixture
def proposed(start):
    cell = start()
    assert (cell.phase, cell.faults) == ("idle", [])
    cell.view = TURNED
    cell.until("proposed")
    return cell


@pytest.fixture
def restored(proposed):
    proposed.flow.accept()
    proposed.look()
    return proposed


def test_a_move_stays_a_fault_until_its_restoration_is_accepted(proposed):
    cell = proposed
    cell.look(10)
    assert (cell.faults, cell.flow.in_use) == ([("agentview", "moved")], None)
    assert cell.flow.status.picture in cell.flow.status.message
    assert (len(cell.pictures), cell.store.newest_first()) == (1, [])
    cell.flow.press("start")
    assert cell.phase == "proposed"
    cell.flow.press("accept")
    for _ in range(12):
        follow_expert(cell.world, 4)
        cell.look()
        assert (cell.phase, cell.faults) == ("restored", [])
    assert cell.flow.in_use.cameras == ("agentview",)
    assert [cell.flow.in_use.file] == [str(file.resolve()) for file in cell.store.newest_first()]


def test_nothing_is_located_while_the_camera_or_the_arm_moves_or_a_trial_runs(start):
    cell = start(TURNED)
    for degrees in range(20, 80, 6):
        cell.view = f"agentview+orbit50+pan{degrees - 50}"
        cell.look()
    cell.view = TURNED
    for _ in range(7):
        follow_expert(cell.world, 2)
        cell.look()
    cell.trial_running = True
    cell.look(10)
    assert (cell.phase, cell.attempts) == ("waiting", 0)


def test_a_press_that_was_meant_for_a_trial_or_a_replay_accepts_nothing(proposed):
    cell = proposed
    cell.flow.press("accept")
    cell.look(5)
    cell.flow.press("accept", waited_s=1.0)
    cell.look(15)
    cell.flow.press("accept", waited_s=2.5)
    cell.replay_under_way = True
    with pytest.raises(InputError, match="a replay is under way"):
        cell.flow.press("accept")
    cell.look()
    cell.replay_under_way = False
    cell.look(10)
    cell.flow.press("accept")
    assert (cell.phase, cell.flow.in_use) == ("rejected", None)


def test_a_rejected_restoration_is_not_kept_and_comes_again_only_on_request(proposed):
    cell = proposed
    assert "pes adapt" in cell.flow.reject()
    cell.look(15)
    assert (cell.phase, cell.attempts, cell.store.newest_first()) == ("rejected", 1, [])
    with pytest.raises(InputError, match="No restoration waits"):
        cell.flow.accept()
    cell.flow.try_again()
    cell.until("proposed")


@pytest.mark.parametrize(("view", "phase"), [("agentview", "idle"), (f"{TURNED}+pan8", "waiting")])
def test_a_proposal_is_withdrawn_when_the_camera_moves_on(proposed, view, phase):
    proposed.view = view
    proposed.until(phase)
    with pytest.raises(InputError, match="No restoration waits"):
        proposed.flow.accept()


def test_a_second_move_or_a_cover_of_a_restored_camera_is_a_fault(restored):
    cell = restored
    cell.covered = True
    cell.look(4)
    assert cell.faults == [("agentview", "covered")]
    cell.covered = False
    cell.look(3)
    assert (cell.phase, cell.faults) == ("restored", [])
    cell.view = f"{TURNED}+pan5"
    cell.look(3)
    assert (cell.phase, cell.faults) == ("waiting", [("agentview", "moved")])


def test_a_second_move_that_only_depth_shows_is_a_fault(restored):
    restored.view = f"{TURNED}+roll2"
    restored.look(3)
    assert (restored.phase, restored.faults) == ("waiting", [("agentview", "moved")])
    reference = restored.flow.watch.slots[1].reference
    assert reference.judge(restored.world.picture(restored.view, 84), False).finding == "right"


@pytest.mark.parametrize(("camera", "view"), [("agentview", TURNED), ("frontview", "frontview")])
def test_a_restored_camera_or_its_helper_that_freezes_is_a_fault(restored, camera, view):
    restored.frozen = {camera: restored.world.picture(view, 84)}
    for _ in range(5):
        follow_expert(restored.world, 4)
        restored.look()
    assert restored.faults == [(camera, "frozen")]


def test_a_camera_that_is_put_back_is_no_longer_restored_and_that_is_said(restored):
    restored.view = "agentview"
    restored.look(4)
    assert (restored.flow.in_use, restored.faults) == (None, [])
    assert "agentview is as in training" in restored.flow.status.message


def test_after_a_restart_a_restoration_counts_only_where_it_still_fits(restored, start):
    (restored.store.folder / "7.restoration").write_text("the user's own")
    again = start(TURNED)
    assert (again.flow.in_use, again.faults, again.attempts) == (restored.flow.in_use, [], 0)
    assert "7.restoration is not a restoration" in again.problems[0]
    for cell in (start("agentview"), start(TURNED, policy="turned")):
        assert (cell.flow.in_use, cell.faults) == (None, [])
    assert start("agentview+orbit-40").faults == [("agentview", "moved")]


def test_no_file_of_the_users_is_replaced(start, tmp_path):
    own = [
        tmp_path / "rig.restorations" / name for name in ("1.restoration", "before_and_after.png")
    ]
    own[0].parent.mkdir()
    for file in own:
        file.write_text("mine")
    cell = start(TURNED)
    cell.until("proposed")
    assert "camera_monitor/before_and_after" in cell.flow.status.message
    cell.flow.accept()
    assert cell.flow.in_use.file.endswith("2.restoration")
    assert [file.read_text() for file in own] == ["mine", "mine"]


def test_a_shipped_rig_keeps_its_restorations_in_the_state_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert RestorationStore(rig_path("sim")).folder.is_relative_to(tmp_path)


def test_when_unsure_it_names_the_next_repair_and_tries_again_once_the_arm_is_home(start):
    cell = start()
    follow_expert(cell.world, 20)
    cell.view = f"{TURNED}+rgb"
    cell.until("unsure")
    status = cell.flow.status
    assert "go home" in status.message
    assert ("pes adapt" in status.message, "pes adapt" in status.advice) == (False, True)
    cell.look(10)
    assert cell.attempts == 1
    cell.world.home()
    cell.until("waiting")
    cell.until("unsure")
    assert cell.attempts == 2
    assert "go home" not in cell.flow.status.message


def test_a_view_that_the_policy_was_not_trained_on_is_never_offered(start):
    cell = start(TURNED, source="other")
    cell.until("unsure")
    assert "does not hold the view that the policy was trained on" in cell.flow.status.message
