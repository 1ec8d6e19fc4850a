"""`pes monitor`, and the moves that `pes train` tells of: in drawn rooms, and on real clips."""

from dataclasses import replace

import numpy as np
import pytest

from pes_calibration.drift.history import camera_moves, describe_moves
from pes_models.dataset.folder import open_dataset
from tests.support.calibration.rooms import filmed
from tests.support.robot_clips import MOUNTS, import_clips, needs_clips, within_a_clip
from tests.support.synthetic import make_setup, write_dataset

pytestmark = pytest.mark.slow

STILL = (0, 0)


def bumped(seed, by_px=23):
    return filmed(seed, front=STILL, side=(by_px, 0), wrist=STILL)


@pytest.fixture(scope="module")
def monday(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("days") / "monday", [bumped(0, 0)])


def found(report):
    return {one["name"]: (one["mount"], one["fault"]) for one in report["cameras"]}


def test_it_says_which_camera_moved_in_which_episodes_and_how_far(monday, tmp_path, pes):
    tuesday = write_dataset(tmp_path / "tuesday", [bumped(1, 0), bumped(2), bumped(3)])
    report = pes.json("monitor", monday, tuesday)
    assert found(report) == {
        "front": ("fixed", None),
        "side": ("fixed", "moved"),
        "wrist": ("wrist", None),
    }
    assert report["cameras"][1]["shift_px"] == pytest.approx(23 * 84 / 480, abs=0.3)
    status, out, _ = pes.run("monitor", monday, tuesday)
    assert status == 0
    assert "side (fixed): a fault in 2 of 3 episodes.\n  Episodes 1 to 2: moved by 4 pixels." in out


def test_an_episode_shorter_than_the_looks_that_a_fault_needs_is_judged(monday, tmp_path, pes):
    brief = write_dataset(tmp_path / "brief", [replace(bumped(1), stamps_s=np.arange(8) / 100)])
    assert found(pes.json("monitor", monday, brief))["side"] == ("fixed", "moved")


def test_cameras_pair_by_name_unless_the_user_pairs_them(monday, tmp_path, pes):
    episode = bumped(1, 0)

    def renamed(*names):
        images = dict(zip(names, episode.images.values(), strict=True))
        changed = replace(episode, setup=make_setup(names, size=84), images=images)
        return write_dataset(tmp_path / names[0], [changed])

    crossed, foreign = renamed("side", "front", "hand"), renamed("a", "b", "c")
    report = pes.json("monitor", monday, crossed)
    assert found(report) == dict.fromkeys(("front", "side"), ("fixed", "swapped"))
    assert report["left_out"] == ["wrist"]
    assert "--cameras" in pes.refused("monitor", monday, foreign)
    report = pes.json("monitor", monday, foreign, "--cameras", "a,b,c", "--wrist", "b,c")
    assert found(report) == {"a": ("fixed", None), "b": ("wrist", None), "c": ("wrist", None)}
    assert "hand" in pes.refused("monitor", monday, monday, "--wrist", "hand")


def test_a_reference_in_which_the_arm_rests_takes_the_mounts_from_the_dataset(
    monday, tmp_path, pes
):
    episode = bumped(0, 0)
    images = {name: frames[[0] * 8] for name, frames in episode.images.items()}
    resting = replace(episode, images=images, pose=episode.pose[[0] * 8])
    report = pes.json("monitor", write_dataset(tmp_path / "resting", [resting]), monday)
    assert found(report) == {
        "front": ("fixed", None),
        "side": ("fixed", None),
        "wrist": ("wrist", None),
    }


def test_moves_within_a_dataset_include_a_slow_creep_but_not_a_covered_lens():
    episodes = [bumped(seed, by_px) for seed, by_px in enumerate((0, 0, 40, 45, 45, 57))]
    episodes[1].images["front"][:] = 30
    moves = camera_moves(episodes, ["front", "side", "wrist"])
    assert describe_moves(moves) == [
        "Camera 'side' moved between episodes 1 and 2 (by 7 pixels), 4 and 5 (by 3 pixels)."
    ]


@needs_clips
@pytest.mark.parametrize("clip", ["droid_00199", "lab_06"])
def test_on_a_real_clip_the_mounts_are_right_and_only_a_pan_raises_an_alarm(clip, tmp_path):
    results = list(within_a_clip(tmp_path, clip, pans=[3]))
    assert len(results) == 8
    assert [(row, case) for row, case, right in results if not right] == []


@needs_clips
def test_real_moves_between_episodes_are_told_from_changed_clutter(tmp_path):
    clips = import_clips(tmp_path / "lab", ["lab_03", "lab_04", "lab_05", "lab_06"], slice(40))
    moves = camera_moves(open_dataset(clips).episodes, list(MOUNTS))
    assert [(one.camera, one.after) for one in moves] == [
        ("fixed_0", 3),
        ("fixed_1", 1),
        ("fixed_1", 3),
    ]
