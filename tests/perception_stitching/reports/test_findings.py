"""The flags of an episode, and the excerpts that a player gets."""

import tracemalloc
from dataclasses import replace

import h5py
import numpy as np
import pytest

from perception_stitching.console.catalogue import Catalogue
from perception_stitching.reports.findings import examine
from perception_stitching.reports.playback import jpegs, timeline
from pes_models.dataset.episode_file import read_episode, write_episode
from pes_models.dataset.folder import episode_paths
from pes_models.dataset.full_frames import FullFrames
from pes_models.robot.geometry import Pose
from tests.support.full_views import filmed
from tests.support.synthetic import make_dataset, make_episode, make_setup


@pytest.mark.parametrize("array", ["images/1", "full_frames/0/jpeg"])
def test_damaged_pictures_are_found_as_pes_info_finds_them(tmp_path, pes, array):
    file = episode_paths(filmed(tmp_path / "data", [0, 1]))[0]
    with h5py.File(file, "r+") as stored:
        stored[array][3] ^= 1
    assert examine(file, pictures=False).row()["flags"] == {}
    problem = examine(file, pictures=True).row()["flags"]["damaged"]
    assert problem in pes.run("info", file.parent)[2]


def test_a_frozen_camera_is_flagged(tmp_path):
    episode = make_episode()
    episode.images["side"][:] = episode.images["side"][0]
    write_episode(episode, file := tmp_path / "episode_0.h5")
    assert examine(file, pictures=True).flags == {"camera": "Camera 'side' never changes."}


def test_another_set_up_than_most_is_damage(tmp_path):
    data = make_dataset(tmp_path / "data", episodes=3)
    write_episode(make_episode(make_setup(task="other")), episode_paths(data)[0], force=True)
    catalogue = Catalogue(data, tmp_path)
    for file in episode_paths(data):
        rows = catalogue.look(first=file.name)["rows"]
    assert ["damaged" in row["flags"] for row in rows] == [True, False, False]


def test_motion_is_plotted_from_the_start_in_the_bases_axes():
    episode = make_episode(steps=2)
    episode.pose[1] = Pose.from_array(episode.pose[0]).moved((0, 0.1, 0), (0, 0, 0.2)).as_array()
    episode.pose[1, 3:] *= -1
    curves = timeline(episode)
    assert np.allclose(curves["moved_m"], [[0, 0], [0, 0.1], [0, 0]])
    assert np.allclose(curves["turned_rad"], [[0, 0], [0, 0], [0, 0.2]])


def test_an_excerpt_reads_only_its_frames_and_begins_with_a_whole_one(tmp_path):
    stored = [b"" if step % 4 else bytes([step]) * 200_000 for step in range(200)]
    full = {"front": FullFrames(64, 48, stored)}
    write_episode(replace(make_episode(steps=200), full_frames=full), tmp_path / "episode_0.h5")
    episode = read_episode(tmp_path / "episode_0.h5")
    tracemalloc.start()
    excerpt = jpegs(episode, "front", 102, 106)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert excerpt == [stored[100], b"", stored[104], b""]
    assert peak_bytes < sum(map(len, stored)) / 10
    assert jpegs(episode, "front", 199, 207) == [stored[196]]
