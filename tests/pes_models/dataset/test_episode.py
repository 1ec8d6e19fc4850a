from dataclasses import replace

import numpy as np
import pytest

from pes_models.dataset.episode import TrialLog, TrialSlot
from pes_models.dataset.episode_file import read_episode, write_episode
from pes_models.errors import InputError
from tests.support.synthetic import make_episode, make_setup


@pytest.mark.parametrize("name", ["action", "pose", "target", "stamps_s", "gripper_width_m"])
def test_a_camera_named_like_a_field_does_not_hide_its_nan(name):
    episode = make_episode(make_setup([name]))
    with pytest.raises(InputError, match=f"'{name}' holds a NaN"):
        replace(episode, **{name: getattr(episode, name) * np.nan}).validate()


def test_lengths_in_another_unit_are_never_stored(tmp_path):
    episode = make_episode()
    for cause, slipped in {
        "gripper opens 1.2 m": replace(episode, gripper_width_m=np.full(8, 1.2)),
        "tool is 900 m": replace(episode, pose=episode.pose * [1e3, 1e3, 1e3, 1, 1, 1, 1]),
    }.items():
        with pytest.raises(InputError, match=cause):
            write_episode(slipped, tmp_path / "episode.h5")
    assert not list(tmp_path.iterdir())


def test_a_trial_keeps_its_policy_and_blind_slot(tmp_path):
    slots = (TrialSlot("front", "front"), TrialSlot("new", "side", "stitched", restored=True))
    trial = TrialLog("0123456789abcdef", "stitched", 2, "camera 'side' went stale", slots)
    write_episode(replace(make_episode(), trial=trial), tmp_path / "episode.h5")
    assert read_episode(tmp_path / "episode.h5").trial == trial
