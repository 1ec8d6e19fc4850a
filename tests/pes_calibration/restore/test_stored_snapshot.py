import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from pes_calibration.restore.snapshot_folder import read_snapshot
from pes_calibration.restore.stored_snapshot import stored_snapshot
from pes_models.anchors.anchor_set import build_anchors
from pes_models.dataset.folder import DatasetWriter, episode_paths, new_dataset, open_dataset
from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.files.output_kinds import DATASET
from tests.support.full_views import filmed, filmed_episode, filmed_replays, wall
from tests.support.synthetic import make_setup, write_dataset

pytestmark = pytest.mark.slow

MOVED_PX = 22


def shows(path, camera, moved_px=0):
    return np.array_equal(stored_snapshot(path).cameras[camera].color, wall(camera, moved_px))


def test_a_dataset_holds_ordinary_snapshot_folders(tmp_path):
    dataset = filmed(tmp_path / "demos", [3])
    (folder,) = (dataset / "snapshots").iterdir()
    for snapshot in (read_snapshot(folder), stored_snapshot(dataset)):
        assert (list(snapshot.cameras), snapshot.ordered) == (["front", "side"], True)
        assert (snapshot.cameras["side"].depth_mm == 503).all()
        assert snapshot.gripper_width_m == 0.08
    assert stored_snapshot(filmed(tmp_path / "old", [0], snapshot=False)) is None


@pytest.mark.parametrize(("before", "after", "moved_px"), [(4, 2, 0), (2, 4, MOVED_PX)])
def test_a_camera_that_moved_is_shown_where_it_stood_longest(tmp_path, before, after, moved_px):
    places = [0] * before + [MOVED_PX] * after
    episodes = [filmed_episode(seed, moved_px=px) for seed, px in enumerate(places)]
    dataset = write_dataset(tmp_path / "demos", episodes)
    assert shows(dataset, "side", moved_px)
    assert shows(dataset, "front")


def test_a_later_snapshot_serves_older_episodes_only_if_the_view_is_theirs(tmp_path):
    older = [filmed_episode(seed, snapshot=False) for seed in range(4)]
    dataset = write_dataset(tmp_path / "demos", [*older, filmed_episode(4, moved_px=MOVED_PX)])
    snapshot = stored_snapshot(dataset)
    assert (list(snapshot.cameras), snapshot.ordered) == (["front"], False)


def test_one_with_depth_and_with_no_hand_in_the_picture_is_preferred(tmp_path):
    episodes = [filmed_episode(seed, depth=seed in (1, 2)) for seed in range(5)]
    episodes[1].images["front"][0, :10, :10] = 255
    depth_mm = stored_snapshot(write_dataset(tmp_path / "demos", episodes)).cameras["side"].depth_mm
    assert (depth_mm == 502).all()


def test_snapshots_follow_their_episodes_through_merge_and_remove(pes, tmp_path):
    old, new = filmed(tmp_path / "old", [0, 1], snapshot=False), filmed(tmp_path / "new", [2])
    merged = tmp_path / "all"
    assert pes.json("merge", old, new, "--out", merged)["warnings"] == []
    shutil.rmtree(new)
    assert shows(merged, "side")
    assert pes.json("info", merged)["snapshots"] == 1
    last = episode_paths(merged)[-1]
    pes.json("remove", last)
    assert stored_snapshot(merged) is None
    (merged / "removed" / last.name).rename(last)
    assert shows(merged, "side")


def test_a_damaged_snapshot_is_named_and_passed_over_and_a_lost_one_costs_no_episode(pes, tmp_path):
    dataset = filmed(tmp_path / "demos", [0, 1])
    first, second = (episode.snapshot.folder for episode in open_dataset(dataset).episodes)
    shutil.copy(first / "front/color.png", first / "side/color.png")
    (second / ".DS_Store").write_text("a file browser's")
    (warning,) = pes.json("info", dataset)["warnings"]
    assert str(first) in warning
    assert shows(dataset, "side")
    shutil.rmtree(dataset / "snapshots")
    report = pes.json("info", dataset)
    assert (report["episodes"], report["snapshots"], report["warnings"]) == (2, 0, [])
    assert stored_snapshot(dataset) is None


def test_force_replaces_the_snapshots_but_no_file_of_the_users(tmp_path):
    dataset = filmed(tmp_path / "demos", [0, 1])
    with new_dataset(Output(dataset, DATASET, force=True), make_setup()) as writer:
        writer.add(filmed_episode(2))
    (folder,) = (dataset / "snapshots").iterdir()
    assert folder == open_dataset(dataset).episodes[0].snapshot.folder
    (folder / "side/notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt is not part of a dataset"):
        Output(dataset, DATASET, force=True)


def test_several_writers_may_bring_the_same_snapshot(tmp_path):
    shared = filmed_episode(0).snapshot

    def add(seed):
        with closing(DatasetWriter(tmp_path, make_setup())) as writer:
            writer.add(replace(filmed_episode(seed), snapshot=shared))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(4)))
    assert len(episode_paths(tmp_path)) == 4
    assert [one.name for one in (tmp_path / "snapshots").iterdir()] == [shared.id]
    assert shows(tmp_path, "side")


def test_a_snapshot_goes_wherever_its_encoder_goes(pes, tmp_path):
    def made(name, *command):
        pes.json(*command, "--out", tmp_path / name, "--force")
        return tmp_path / name

    demos, anchors = filmed(tmp_path / "demos", range(3)), tmp_path / "anchors.json"
    build_anchors([demos], anchors, count=8)
    training = ("--anchors", anchors, "--steps", 2)
    with_one = filmed_replays(tmp_path / "with", range(3))
    without = filmed_replays(tmp_path / "without", range(3), snapshot=False)
    base, donor = made("base", "train", demos, *training), made("b", "train", with_one, *training)
    assert shows(base, "side")
    stitched = made("stitched", "stitch", base, donor, "--slot", 2)
    assert list(stored_snapshot(stitched).cameras) == ["front", "new"]
    assert shows(stitched, "front")
    assert shows(stitched, "new")
    assert shows(made("adapted", "adapt", base, demos, with_one, "--slot", 2), "new")

    made("b", "train", without, *training)
    assert stored_snapshot(donor) is None
    made("stitched", "stitch", base, donor, "--slot", 2)
    adapted = made("adapted", "adapt", base, demos, without, "--slot", 2)
    for policy in (stitched, adapted):
        assert list(stored_snapshot(policy).cameras) == ["front"]
        assert [slot["snapshot"] for slot in pes.json("info", policy)["slots"]] == [True, False]

    shutil.copy(base / "snapshot_1.safetensors", base / "snapshot_2.safetensors")
    with pytest.raises(InputError, match="does not match its checksum"):
        stored_snapshot(base)
