from dataclasses import replace

import numpy as np
import pytest

from pes_models.dataset.episode import TrialLog
from pes_models.dataset.episode_file import read_episode, write_episode
from pes_models.errors import InputError
from pes_models.replay.controller import ReplayCommand
from pes_models.replay.recording import ReplayRecording
from pes_models.robot.actions import ActionSpec
from pes_models.robot.geometry import Pose
from pes_models.robot.preprocess import Camera
from tests.support.replay_runs import SETUP, record
from tests.support.stand_ins.arm import HOME

MOVED = replace(SETUP, cameras=(Camera("side", 4),))


@pytest.fixture
def source():
    commands = [(HOME.moved((0.01 * step, 0, 0)), step > 2) for step in range(5)]
    return replace(record(commands), scene={"cube": [1, 2]})


def recording_of(source, steps=range(5)):
    """A replay that is 2 mm off at every frame."""
    recording = ReplayRecording(source, MOVED)
    for step in steps:
        pose = Pose.from_array(source.pose[step]).moved((0, 0.002, 0))
        command = ReplayCommand(HOME, False, step, 0.002, 0.0)
        images = {"side": np.full((4, 4, 3), step, np.uint8)}
        recording.add(command, images, 10.0 + step, pose, 0.08, {"joints": [step, 0.0]})
    return recording


def test_a_replay_has_its_own_frames_and_the_sources_labels(source, tmp_path):
    write_episode(recording_of(source).episode(success=True), tmp_path / "episode.h5")
    episode = read_episode(tmp_path / "episode.h5")
    assert episode.usable
    assert (episode.source_id, episode.scene, episode.setup) == (source.id, source.scene, MOVED)
    assert episode.id != source.id
    np.testing.assert_array_equal(episode.action, source.action)
    np.testing.assert_allclose(episode.replay.position_error_m, 0.002)
    for values in (
        episode.replay.source_step,
        episode.images["side"][:, 0, 0, 0],
        episode.extras["joints"][:, 0],
        episode.stamps_s - 10,
    ):
        assert values.tolist() == [0, 1, 2, 3, 4]


def test_a_replay_of_a_replay_names_the_first_source_and_bounds_its_error(source):
    second = recording_of(recording_of(source).episode()).episode()
    assert second.source_id == source.id
    np.testing.assert_allclose(second.replay.position_error_m, 0.004)


def test_rejected_unfinished_and_unsuccessful_replays_are_not_usable(source):
    assert recording_of(source).episode(failure="Rejected.").replay.failure == "Rejected."
    assert "after 3 of 5" in recording_of(source, range(3)).episode().replay.failure
    assert "achieved the task" in recording_of(source).episode(success=False).replay.failure
    assert recording_of(replace(source, success=False)).episode(success=False).usable
    assert recording_of(source, ()).episode(failure="Blocked.") is None


def test_a_skipped_step_and_another_rate_are_refused(source):
    with pytest.raises(ValueError, match="step 1"):
        recording_of(source, [0, 2])
    with pytest.raises(InputError, match="control rates"):
        ReplayRecording(source, replace(MOVED, actions=ActionSpec(rate_hz=10)))


@pytest.mark.parametrize(
    "verdict",
    [{"success": False}, {"success": None, "trial": TrialLog("id", "policy", None, "a fault")}],
)
def test_a_replay_of_a_failure_is_stored_as_one_though_nobody_judged_it(source, verdict):
    episode = recording_of(replace(source, **verdict)).episode(success=None)
    assert (episode.success, episode.trial) == (False, None)
    assert recording_of(source).episode(success=None).success is None
