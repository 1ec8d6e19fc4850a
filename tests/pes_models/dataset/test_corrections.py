"""What is learnt, counted and carried of a trial in which the operator took over."""

from dataclasses import replace
from types import SimpleNamespace

import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest

from pes_models.anchors.anchor_set import AnchorSet
from pes_models.config.training import TrainingConfig
from pes_models.dataset.episode import INTERVENTION, TrialLog
from pes_models.dataset.folder import Dataset, open_dataset
from pes_models.dataset.reframing import joined, reframed
from pes_models.errors import InputError
from pes_models.replay.controller import ReplayCommand
from pes_models.replay.recording import ReplayRecording
from pes_models.robot.geometry import Pose
from pes_models.train.data import TrainingData
from tests.support.exchange.files import assert_same, imported
from tests.support.synthetic import make_dataset, make_episode, make_setup, write_dataset

MARKS = np.array([0, 0, 1, 1, 0, 1, 1, 0], bool)
MISTAKE = 0.9


def trial(seed, marks=MARKS, setup=None, **changes):
    """The policy's own steps all go up, which no demonstration does."""
    episode = replace(make_episode(setup, 500 + seed), trial=TrialLog("a1", "weak"), **changes)
    if marks is None:
        return episode
    episode.action[~marks, 2] = MISTAKE
    return replace(episode, extras={INTERVENTION: marks})


def training_data(tmp_path, episodes):
    anchors = AnchorSet(((episodes[0].id, 0), (episodes[0].id, 1)))
    config = TrainingConfig(skip_pauses=False)
    return TrainingData(Dataset(tmp_path, tuple(episodes)), anchors, config)


@pytest.mark.parametrize("demonstrations", [0, 6])
def test_no_window_holds_a_step_of_the_policy_or_joins_two_corrections(tmp_path, demonstrations):
    episodes = [*map(trial, range(4)), *(make_episode(seed=one) for one in range(demonstrations))]
    data = training_data(tmp_path, episodes)
    windows = data.sample(np.random.default_rng(0), 2000, 4)
    assert not data.actions[windows, 2].any()
    assert {*np.diff(windows).ravel()} == {0, 1}
    assert {*windows.ravel()} == {*data.training_frames}


@pytest.mark.parametrize(("demonstrations", "weight"), [(1, 1), (10, None), (60, 4)])
def test_corrections_get_half_of_a_batch_unless_they_are_many_or_few(
    tmp_path, demonstrations, weight
):
    episodes = [*map(trial, range(8)), *(make_episode(seed=one) for one in range(demonstrations))]
    data = training_data(tmp_path, episodes)
    corrections, frames = data.correction_frames, len(data.training_frames)
    share = weight * corrections / (frames + (weight - 1) * corrections) if weight else 0.5
    drawn = data.sample(np.random.default_rng(0), 20_000, 1)
    assert (drawn < 8 * len(MARKS)).mean() == pytest.approx(share, abs=0.015)


def test_a_chunk_is_unknown_past_a_hand_back_and_held_past_the_end(tmp_path):
    data = training_data(tmp_path, [trial(0, np.array([0, 0, 1, 1, 0, 0, 1, 1], bool))])
    chunks = data.labels(np.array([2, 6]), SimpleNamespace(steps=4))
    assert np.isnan(chunks[..., 0]).tolist() == [[False, False, True, True], [False] * 4]


def test_data_without_corrections_is_drawn_evenly(tmp_path):
    data = training_data(tmp_path, [make_episode(seed=one) for one in range(3)])
    even = np.random.default_rng(0).integers(len(data.training_frames), size=(50, 1))
    assert (data.sample(np.random.default_rng(0), 50, 1) == data.training_frames[even]).all()


@pytest.mark.slow
def test_trials_are_trained_on_beside_the_demonstrations(tmp_path, pes):
    demos, anchors = make_dataset(tmp_path / "demos"), tmp_path / "anchors.json"
    trials = write_dataset(tmp_path / "trials", [trial(0), trial(1), trial(2, success=False)])
    pes.json("anchors", demos, "--out", anchors, "--count", 8)
    options = ("--anchors", anchors, "--steps", 2, "--keep-pauses", "--out")
    report = pes.json("train", demos, trials, *options, tmp_path / "policy")
    assert report["episodes"] + report["held_out_episodes"] == 6
    assert (report["correction_frames"] in (4, 8), report["left_out"]) == (True, {"failed": 1})
    other = make_dataset(tmp_path / "other", make_setup(task="stack"), episodes=1)
    assert "'task' is reach" in pes.refused("train", demos, other, *options, tmp_path / "no")


def test_trials_at_the_size_that_training_chose_join_their_demonstrations(tmp_path):
    small = make_setup(size=24)
    trials = write_dataset(tmp_path / "trials", [trial(0, setup=small)])
    both = [open_dataset(make_dataset(tmp_path / "demos", episodes=1)), open_dataset(trials)]
    with pytest.raises(InputError, match="one set-up"):
        joined(both, None, None)
    episodes = reframed(joined(both, None, 24), small.cameras).episodes
    assert [one.images["side"].shape[1] for one in episodes] == [24, 24]


def test_an_assisted_trial_counts_against_the_policy_whatever_its_label(tmp_path, pes):
    first = write_dataset(tmp_path / "first", [trial(0, None), trial(1)])
    second = write_dataset(tmp_path / "second", [trial(2, success=None), trial(3, success=False)])
    pes.json("merge", first, second, "--out", tmp_path / "all")
    report = pes.json("info", tmp_path / "all")
    (row,) = report["trials"]
    assert (report["successes"], report["failures"], report["assisted"]) == (1, 0, 3)
    assert (row["successes"], row["trials"], row["assisted"]) == (1, 4, 3)
    outcomes = [one["outcome"] for one in report["files"]]
    assert outcomes == ["success", "assisted", "assisted", "failure"]
    assert "taken over for 4" in pes.run("info", tmp_path / "all", "--list")[1]


def test_a_replay_keeps_the_marks():
    source = trial(0)
    recording = ReplayRecording(source, source.setup)
    for step, pose in enumerate(map(Pose.from_array, source.pose)):
        images = {name: frames[step] for name, frames in source.images.items()}
        recording.add(ReplayCommand(pose, False, step, 0.0, 0.0), images, step, pose, 0.08)
    assert (recording.episode().taught_steps == MARKS).all()


@pytest.mark.parametrize("format", ["robomimic", "lerobot", "mcap"])
def test_an_export_keeps_the_marks_and_shows_them_to_other_tools(tmp_path, pes, format):
    dataset, out = write_dataset(tmp_path / "data", [make_episode(), trial(0)]), tmp_path / "out"
    assert "1 are assisted" in pes.run("export", dataset, "--format", format, "--out", out)[1]
    assert_same(imported(pes, out)[1], open_dataset(dataset).episodes)
    if format == "robomimic":
        with h5py.File(out) as file:
            marks = [file[f"data/demo_{index}/intervention"][()] for index in range(2)]
        assert np.array_equal(marks, [MARKS & False, MARKS])
    if format == "lerobot":
        column = pq.read_table(next(out.glob("data/*/*.parquet")))["intervention"]
        assert column.to_pylist() == [False] * 8 + MARKS.tolist()


def test_the_column_of_another_tools_recording_is_read(tmp_path, pes):
    dataset = write_dataset(tmp_path / "data", [make_episode(), make_episode(seed=1), trial(0)])
    pes.json("export", dataset, "--format", "lerobot", "--out", out := tmp_path / "out")
    for sidecar in sorted(out.glob("meta/perception_stitching/*"))[1:]:
        sidecar.unlink()
    episodes = imported(pes, out)[1]
    assert [one.assisted for one in episodes] == [False, False, True]
    assert (episodes[2].taught_steps == MARKS).all()


def test_marks_of_another_length_are_refused():
    with pytest.raises(InputError, match="'intervention' has shape"):
        replace(make_episode(), extras={INTERVENTION: MARKS[:3]}).validate()
