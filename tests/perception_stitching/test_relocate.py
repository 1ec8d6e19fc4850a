"""`pes snapshot` and `pes relocate`, as a user runs them."""

import shutil

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import perception_stitching as api
from pes_calibration.restore.restoration_file import read_restoration
from tests.support.paths import RECORDINGS

HOME, MOVED = ["frontview", "agentview"], ["frontview", "agentview+orbit50"]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def taken(tmp_path_factory, private_cache):
    folder = tmp_path_factory.mktemp("snapshots")
    api.collect(folder / "demos", task="lift", cameras=HOME, episodes=2)
    api.snapshot(folder / "moved", task="lift", cameras=MOVED)
    return folder


def test_a_dataset_needs_no_preparation_for_its_camera_to_be_found(pes, taken, tmp_path):
    from pes_sim.tasks import sim_setup
    from pes_sim.world import World

    report = pes.json("relocate", taken / "demos", taken / "moved", "--out", tmp_path / "fix")
    still, moved = report["cameras"]
    assert (still["name"], still["method"]) == ("frontview", None)
    assert (moved["name"], moved["now"], moved["method"]) == (HOME[1], MOVED[1], "depth")
    with World(sim_setup("lift", HOME)) as world:
        true = world.camera_pose(HOME[1]).inverse() @ world.camera_pose(MOVED[1])
    found = np.array(moved["old_from_new"])
    assert np.linalg.norm(found[:3, 3] - true.position) < 0.02
    assert (Rotation.from_matrix(found[:3, :3]) * true.rotation.inv()).magnitude() < np.radians(3)
    assert read_restoration(report["path"]).moved == ["agentview"]
    assert cv2.imread(report["picture"]).std() > 10
    assert "already exists" in pes.refused(
        "relocate", taken / "demos", taken / "moved", "--out", tmp_path / "fix"
    )


def test_when_unsure_it_writes_only_the_picture_and_can_be_run_again(pes, taken, tmp_path):
    blind = shutil.copytree(taken / "moved", tmp_path / "without_depth")
    (blind / MOVED[1] / "depth.png").unlink()
    command = ("relocate", taken / "demos", blind, "--out", tmp_path / "fix")
    for _ in range(2):
        status, out, _ = pes.run(*command)
        assert (status, "Cannot locate camera 'agentview'" in out, "pes adapt" in out) == (1, 1, 1)
    assert [file.name for file in tmp_path.glob("fix*")] == ["fix.png"]


def test_a_picture_of_the_users_own_is_never_replaced(pes, taken, tmp_path):
    cv2.imwrite(tmp_path / "fix.png", np.zeros((4, 4), np.uint8))
    pes.refused("relocate", taken / "demos", taken / "moved", "--out", tmp_path / "fix", "--force")
    assert cv2.imread(tmp_path / "fix.png").shape[:2] == (4, 4)


@pytest.mark.skipif(not (RECORDINGS / "shelf_rgbd").exists(), reason="needs the real RGB-D views")
def test_snapshots_that_were_put_together_by_hand_serve_too(pes, tmp_path):
    old, new = (RECORDINGS / "shelf_rgbd" / f"view_{number}" for number in (0, 1))
    (camera,) = pes.json("relocate", old, new, "--out", tmp_path / "fix")["cameras"]
    assert (camera["name"], camera["turned_deg"]) == ("front", pytest.approx(13, abs=3))


@pytest.mark.parametrize(
    "options",
    [(), ("--task", "lift"), ("--rig", "sim", "--task", "lift", "--cameras", "agentview")],
)
def test_a_snapshot_is_of_a_rig_or_of_a_task(pes, tmp_path, options):
    assert "either --rig" in pes.refused("snapshot", *options, "--out", tmp_path / "now")
