from dataclasses import replace

import cv2
import imageio_ffmpeg
import numpy as np
import pytest

from perception_stitching.operations.restored_slots import restored_slots
from pes_calibration.restore.restoration_file import RESTORATION, write_restoration
from pes_models.files.output import Output
from pes_sim.evaluate import PICTURE_SIDE, rollout
from pes_sim.tasks import TASKS
from tests.support.restorations import true_restoration
from tests.support.synthetic import make_policy, make_setup

NOW = "frontview,agentview+orbit50"


class Watcher:
    def reset(self):
        self.images = []

    def act(self, seen):
        self.images.append(seen.images)
        return np.zeros(7)


@pytest.fixture(scope="module")
def restoration(lift_world):
    return true_restoration(lift_world)


@pytest.fixture(scope="module")
def files(tmp_path_factory, restoration):
    folder = tmp_path_factory.mktemp("restored")
    write_restoration(restoration, Output(folder / "moved", RESTORATION))
    return make_policy(
        folder, make_setup(("frontview", "agentview"), task="lift")
    ), folder / "moved"


def test_the_policy_sees_its_old_view(world, restoration, monkeypatch):
    monkeypatch.setattr(world, "horizon", 1)
    slots, home, moved, restored = (
        restored_slots(restoration, world.setup.cameras),
        *(Watcher() for _ in "abc"),
    )
    rollout(world, home, 1)
    world.set_cameras(NOW.split(","))
    rollout(world, moved, 1)
    rollout(world, restored, 1, restored=slots)
    assert np.array_equal(restored.images[0][0], home.images[0][0])
    errors = [cv2.absdiff(one.images[0][1], home.images[0][1]).mean() for one in (restored, moved)]
    assert 0 < errors[0] < 0.3 * errors[1]


def test_a_lost_view_ends_the_rollout_before_the_policy_acts(world, restoration, monkeypatch):
    slots, draw = restored_slots(restoration, world.setup.cameras), world.frame_with_depth
    monkeypatch.setattr(world, "frame_with_depth", lambda name, size: draw(f"{name}+rgb", size))
    result = rollout(world, Watcher(), 1, restored=slots)
    assert (result.success, result.steps, result.view_lost) == (False, 0, True)


def test_eval_takes_its_cameras_from_the_file_and_films_the_restored_view(
    pes, files, tmp_path, monkeypatch
):
    monkeypatch.setitem(TASKS, "lift", replace(TASKS["lift"], time_limit_s=0.1))
    video = tmp_path / "rollouts.mp4"
    report = pes.json("eval", files[0], "--restore", files[1], "--episodes", 1, "--video", video)
    assert (report["cameras"], report["views_lost"]) == (NOW.split(","), 0)
    header, *_ = imageio_ffmpeg.read_frames(str(video))
    assert header["size"][0] == 3 * PICTURE_SIDE


def test_eval_refuses_a_restoration_of_other_cameras(pes, files, tmp_path):
    policy, file = files
    for cameras in (
        "frontview,agentview",
        "frontview,agentview+orbit20",
        "sideview,agentview+orbit50",
    ):
        assert NOW in pes.refused("eval", policy, "--cameras", cameras, "--restore", file)
    other = make_policy(tmp_path, make_setup(("sideview", "birdview"), task="lift"))
    assert "was trained on" in pes.refused("eval", other, "--restore", file)
    assert "not a restoration" in pes.refused("eval", policy, "--restore", policy / "manifest.json")
