from dataclasses import replace

import numpy as np
import pytest

from pes_models.dataset.folder import DatasetWriter, open_dataset
from pes_sim.collect import demonstrate
from pes_sim.replay import ReplayJob, replay_episode
from pes_sim.tasks import sim_setup
from pes_sim.world import World
from tests.support.paths import RECORDINGS

pytestmark = pytest.mark.slow

RAW_DEMOS = RECORDINGS / "robosuite14_lift_demo.hdf5"


@pytest.fixture(scope="module")
def world():
    with World(sim_setup("lift", ["agentview"])) as world:
        yield world


@pytest.fixture(scope="module")
def sources(world):
    return [demonstrate(world, placement) for placement in range(2)]


def write(path, episodes):
    writer = DatasetWriter(path, episodes[0].setup)
    for episode in episodes:
        writer.add(episode)
    return path


@pytest.fixture
def dataset(sources, tmp_path):
    return write(tmp_path / "source", sources)


def test_an_arm_offset_shows_in_the_stored_errors(world, sources):
    job = ReplayJob(sources[0], [10], arm_offset_m=(0, 0.01, 0), object_offset_m=(0.005, 0, 0))
    episode = replay_episode(world, job)
    assert episode.usable
    assert episode.success
    assert np.median(episode.pose[:, 1] - sources[0].pose[:, 1]) == pytest.approx(0.01, abs=0.002)
    assert np.median(episode.replay.position_error_m) == pytest.approx(0.01, abs=0.002)


def test_a_missed_grasp_fails_the_replay(world, sources):
    episode = replay_episode(world, ReplayJob(sources[0], object_offset_m=(0.08, 0, 0)))
    assert "misplaced" in episode.replay.failure


def test_replay_is_exact_and_takes_one_tick_per_step(pes, dataset, sources, tmp_path):
    out, anchors = tmp_path / "moved", tmp_path / "anchors.json"
    pes.json("anchors", dataset, "--count", 4, "--out", anchors)
    options = ["--cameras", "sideview,agentview", "--anchors", anchors, "--only", "1,0"]
    report = pes.json("replay", dataset, *options, "--out", out)
    assert (report["episodes"], report["failed"]) == (2, [])
    assert report["max_error_m"] < 1e-6
    for episode, source in zip(open_dataset(out).episodes, sources[::-1], strict=True):
        assert (episode.source_id, episode.success) == (source.id, True)
        assert episode.setup.camera_names == ("sideview", "agentview")
        np.testing.assert_allclose(episode.stamps_s, source.stamps_s)
        np.testing.assert_array_equal(episode.action, source.action)
        np.testing.assert_array_equal(episode.images["agentview"], source.images["agentview"])


def test_a_failed_replay_is_listed_and_is_not_usable(pes, sources, tmp_path):
    wider = replace(sources[0], gripper_width_m=np.maximum(sources[0].gripper_width_m, 0.06))
    dataset, out = write(tmp_path / "source", [wider, sources[1]]), tmp_path / "moved"
    report = pes.json("replay", dataset, "--cameras", "sideview", "--episodes", 1, "--out", out)
    assert [failure["episode"] for failure in report["failed"]] == [0]
    assert [episode.usable for episode in open_dataset(out).episodes] == [False]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--cameras", "sidview"], "sideview"),
        (["--episodes", "3"], "2 usable"),
        (["--only", "2"], "no episode 2"),
        (["--only", "1-2"], "no episode 2"),
        (["--only", "one"], "Give numbers"),
        (["--only", "1", "--episodes", "1"], "one of them"),
    ],
)
def test_bad_choices_are_refused(pes, dataset, tmp_path, options, cause):
    out = tmp_path / "moved"
    assert cause in pes.refused("replay", dataset, "--cameras", "sideview", *options, "--out", out)
    assert not out.exists()


def test_the_source_is_never_overwritten(pes, dataset):
    options = ["--cameras", "sideview", "--out", dataset, "--force"]
    assert "destroy" in pes.refused("replay", dataset, *options)


def test_data_from_a_real_robot_is_refused(pes, sources, tmp_path):
    dataset = write(tmp_path / "real", [replace(sources[0], scene=None)])
    options = ["--cameras", "sideview", "--out", tmp_path / "moved"]
    assert "no simulator scene" in pes.refused("replay", dataset, *options)


@pytest.mark.skipif(not RAW_DEMOS.exists(), reason="robosuite's sample demonstrations are absent")
def test_an_imported_human_demonstration_replays_under_another_camera(pes, tmp_path):
    imported, out = tmp_path / "imported", tmp_path / "moved"
    pes.json("import", RAW_DEMOS, "--cameras", "frontview", "--out", imported)
    report = pes.json("replay", imported, "--cameras", "sideview", "--episodes", 1, "--out", out)
    assert report["failed"] == []
    assert report["max_error_m"] < 0.01
    assert open_dataset(out).episodes[0].success


def test_an_episode_of_mostly_gaps_is_left_out_and_named(sources, tmp_path, pes):
    gappy = replace(sources[0], stamps_s=sources[0].stamps_s * 3)
    command = ("replay", write(tmp_path / "source", [gappy, sources[1]]), "--cameras", "sideview")
    assert "mostly gaps" in pes.refused(*command, "--only", 0, "--out", tmp_path / "out")
    report = pes.json(*command, "--workers", 1, "--out", tmp_path / "out")
    assert (report["episodes"], [one["episode"] for one in report["left_out"]]) == (1, [0])
