import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
import torch

from perception_stitching.operations.train import train
from pes_models.anchors.anchor_set import AnchorSet, build_anchors, read_anchors, write_anchors
from pes_models.augment.scenery import restyled_steps
from pes_models.config.manifest import read_manifest
from pes_models.config.presets import PRESETS
from pes_models.config.training import TrainingConfig
from pes_models.dataset.episode import TrialLog
from pes_models.dataset.folder import episode_paths, open_dataset
from pes_models.errors import InputError
from pes_models.networks.policy import Policy
from pes_models.progress import silent
from pes_models.runtime.inference import open_runtime
from pes_models.train.data import TrainingData
from pes_models.train.frames import open_frames
from pes_models.train.learner import Learner
from tests.support.synthetic import (
    make_dataset,
    make_episode,
    make_policy,
    make_replay,
    make_setup,
    write_dataset,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def tiny(tmp_path):
    dataset = make_dataset(tmp_path / "data")
    build_anchors([dataset], tmp_path / "anchors.json", count=4)
    return dataset, tmp_path / "anchors.json"


def test_the_reported_error_is_that_of_the_saved_policy_on_episodes_it_never_learnt(trained):
    data = TrainingData(
        open_dataset(trained.source), read_anchors(trained.anchors), TrainingConfig(seed=1)
    )
    assert len(data.held_out) == trained.report["held_out_episodes"] == 2
    assert not np.isin(np.concatenate(data.held_out), data.training_frames).any()
    runtime = open_runtime(trained.base, "eager")
    errors = [
        runtime.act(observation) - action
        for episode in (data.episodes[frames[0] // 8] for frames in data.held_out)
        for observation, action in zip(episode.observations(), episode.action, strict=True)
    ]
    assert np.abs(errors).mean() == pytest.approx(trained.report["action_error"], abs=2e-3)


def test_cameras_picks_and_orders_the_slots(trained, tmp_path, pes):
    command = ("train", trained.source, "--anchors", trained.anchors, "--steps", 1, "--cameras")
    for cameras in (["side", "front"], ["side"]):
        report = pes.json(*command, ",".join(cameras), "--out", tmp_path / "policy", "--force")
        assert np.isfinite(report["loss"])
        assert list(read_manifest(tmp_path / "policy").setup.camera_names) == cameras


def test_solo_changes_what_the_encoders_learn_and_stores_nothing_more(tiny, tmp_path, pes):
    command = ("train", tiny[0], "--anchors", tiny[1], "--steps", 3, "--out")
    pes.json(*command, tmp_path / "usual", "--no-solo")
    pes.json(*command, tmp_path / "solo")
    for name in read_manifest(tmp_path / "usual").files:
        usual, solo = ((tmp_path / one / name).read_bytes() for one in ("usual", "solo"))
        assert len(usual) == len(solo)
        assert usual != solo


@pytest.mark.parametrize(
    "recipe",
    [{}, {"decoder": "lstm"}, {"solo": False}, {"decoder": "chunk", "fine_tune": True}],
    ids=str,
)
def test_an_interrupted_run_resumes_and_gives_the_same_policy(tiny, tmp_path, monkeypatch, recipe):
    def die(stage, done, total):
        if (stage, done) == ("Training", 4):
            raise SystemExit

    options = {"steps": 7, "seed": 3, **recipe}
    whole = train(*tiny, tmp_path / "whole", **options)
    monkeypatch.setattr("pes_models.train.steps.CHECKPOINT_PERIOD_S", 0.0)
    with pytest.raises(SystemExit):
        train(*tiny, tmp_path / "resumed", progress=die, **options)
    assert not (tmp_path / "resumed").exists()
    other = train(*tiny, tmp_path / "other", **(options | {"seed": 4}))
    resumed = train(*tiny, tmp_path / "resumed", **options)
    assert (other["resumed_at_step"], resumed["resumed_at_step"]) == (0, 3)
    assert resumed["id"] == whole["id"]
    first, second = read_manifest(tmp_path / "whole"), read_manifest(tmp_path / "other")
    assert all(first.checksums[name] != second.checksums[name] for name in first.files)


@pytest.mark.parametrize("stage", ["Finding keypoints", "Fine-tuning"])
def test_a_run_that_is_killed_before_the_decoder_learns_repeats_no_step(
    tiny, tmp_path, monkeypatch, stage
):
    def die(*at):
        if at[:2] == (stage, 3):
            raise SystemExit

    options, heard = {"steps": 25, "fine_tune": True}, []
    whole = train(*tiny, tmp_path / "whole", **options)
    monkeypatch.setattr("pes_models.train.steps.CHECKPOINT_PERIOD_S", 0.0)
    with pytest.raises(SystemExit):
        train(*tiny, tmp_path / "resumed", progress=die, **options)
    resumed = train(*tiny, tmp_path / "resumed", progress=lambda *at: heard.append(at), **options)
    assert next(at[:2] for at in heard if not at[0].startswith("Preparing")) == (stage, 3)
    assert resumed["id"] == whole["id"]


def test_the_paper_preset_trains_its_trunk_through_the_anchors():
    torch.manual_seed(0)
    preset, setup = PRESETS["paper"], make_setup(["front"], size=40)
    policy, episode = Policy(preset.manifest(setup, "id", 4)), make_episode(setup)
    anchors = torch.from_numpy(make_episode(setup, seed=1).images["front"][::2].copy())
    learner = Learner(policy, preset, [anchors], steps=8)
    trunk, gradients = policy.encoders[0].trunk, []

    def watch(module, inputs, features):
        features.register_hook(gradients.append)

    trunk.register_forward_hook(watch)
    before = trunk.conv1.weight.clone()
    frames, actions = torch.from_numpy(episode.images["front"]), torch.from_numpy(episode.action)
    losses = [learner.step([frames], torch.zeros(8, 1, 9), actions[:, None]) for _ in range(8)]
    assert losses[-1] < losses[0] - 0.2
    assert not torch.equal(trunk.conv1.weight, before)
    assert [bool(gradient[8:].any()) for gradient in gradients] == [True] * 8


def test_a_paper_policy_goes_from_training_to_every_cpu_backend(tmp_path):
    setup = make_setup(["front"], size=40)
    policy = make_policy(tmp_path, setup, steps=1, preset="paper")
    observation = make_episode(setup).observations()[0]
    eager, onnx = (open_runtime(policy, one).act(observation) for one in ("eager", "onnx"))
    np.testing.assert_allclose(onnx, eager, atol=1e-3)


def test_a_failed_replay_is_not_trained_on(tiny, tmp_path):
    replay = open_dataset(make_replay(tmp_path / "replay", tiny[0], failures={2: "rejected"}))
    anchors = AnchorSet(tuple((episode.source_id, 0) for episode in replay.episodes[:2]))
    used = [episode.id for episode in TrainingData(replay, anchors, TrainingConfig()).episodes]
    assert used == [replay.episodes[index].id for index in (0, 1, 3)]


def test_skipped_pauses_are_never_sampled_and_windows_stay_in_their_episode(tmp_path, pes):
    episodes = [make_episode(seed=seed) for seed in range(3)]
    hesitant = np.float32([[0, 0, 0, 0, 0, 0, -1]] * 3 + [[0.5, 0, 0, 0, 0, 0, -1]] * 5)
    path = write_dataset(tmp_path / "data", [replace(one, action=hesitant) for one in episodes])
    anchors = build_anchors([path], tmp_path / "anchors.json", count=4)
    data = TrainingData(open_dataset(path), anchors, TrainingConfig())
    windows = data.sample(np.random.default_rng(0), 200, 10)
    assert set(windows.ravel() % 8) == {3, 4, 5, 6, 7}
    assert (windows // 8 == windows[:, :1] // 8).all()
    command = ("train", path, "--anchors", tmp_path / "anchors.json", "--steps", 1, "--out")
    assert pes.json(*command, tmp_path / "usual")["skipped_frames"] == 9
    assert pes.json(*command, tmp_path / "all", "--keep-pauses")["skipped_frames"] == 0


@pytest.mark.parametrize(("augment", "share"), [(("scene",), 0.2), ((), 0.5)])
def test_the_decoder_sees_restyled_steps_less_often_than_the_keypoints_do(
    tiny, tmp_path, monkeypatch, augment, share
):
    odd, labels = [], TrainingData.probe_labels

    def noted(data, frames):
        odd.append((frames % 2).mean())
        return labels(data, frames)

    monkeypatch.setattr(TrainingData, "probe_labels", noted)
    train(*tiny, tmp_path / "policy", steps=20, augment=augment)
    assert [np.mean(odd[:20]), np.mean(odd[20:])] == pytest.approx([0.5, share], abs=0.05)


def test_a_decoder_with_a_memory_gets_windows_that_are_all_restyled_or_all_plain(tmp_path):
    dataset = open_dataset(make_dataset(tmp_path / "data", make_setup(size=64), episodes=12))
    anchors = build_anchors([dataset.path], tmp_path / "anchors.json", count=4)
    config = TrainingConfig(decoder="lstm")
    data, preset = TrainingData(dataset, anchors, config), config.resolved_preset()
    preset = replace(preset, trunk="trained", keypoints_first=False, shifted=False)
    policy = Policy(preset.manifest(data.setup, anchors.id, 4, "lstm", (0, 0, 0, 1)))
    windows = data.sample(np.random.default_rng(0), 400, 4)
    for slot in open_frames(policy, data, preset, silent):
        drawn, _ = slot.draw(windows, np.random.default_rng(0))
        restyled = (drawn != slot.as_recorded(windows.ravel())).flatten(1).any(dim=1).view(400, 4)
        assert (restyled == restyled[:, :1]).all()
        assert restyled.float().mean() == pytest.approx(0.5, abs=0.1)


def test_a_decoder_with_a_memory_learns_as_much_from_restyled_episodes_as_from_plain_ones(
    tiny, tmp_path, monkeypatch
):
    drawn, labels = [], TrainingData.labels

    def noted(data, frames, chunk):
        restyled = np.concatenate(restyled_steps(data.episodes, whole=True))
        drawn.append(restyled[frames].mean() - restyled[data.training_frames].mean())
        return labels(data, frames, chunk)

    monkeypatch.setattr(TrainingData, "labels", noted)
    train(*tiny, tmp_path / "policy", steps=30, decoder="lstm")
    assert np.mean(drawn[:30]) == pytest.approx(0, abs=0.08)


def test_keypoints_without_a_stage_of_their_own_see_all_the_restyled_steps(
    tiny, tmp_path, monkeypatch
):
    odd, labels = [], TrainingData.labels

    def noted(data, frames, chunk):
        odd.append((frames % 2).mean())
        return labels(data, frames, chunk)

    monkeypatch.setattr(TrainingData, "labels", noted)
    monkeypatch.setitem(PRESETS, "default", replace(PRESETS["default"], keypoints_first=False))
    train(*tiny, tmp_path / "policy", steps=20)
    assert np.mean(odd) == pytest.approx(0.5, abs=0.05)


def test_a_policy_records_its_recipe_which_by_default_is_the_measured_one(tiny, tmp_path):
    train(*tiny, tmp_path / "policy", steps=1, method="l1-l2")
    manifest = read_manifest(tmp_path / "policy")
    recipe = {"preset": "default", "method": "l1-l2", "shift": True, "solo_weight": 1.0}
    for part in (manifest.decoder, *manifest.encoders):
        assert recipe.items() <= part.origin.items()


def test_failures_cut_trials_and_gaps_are_left_out_and_counted(tmp_path, pes):
    good = [make_episode(seed=seed) for seed in range(7)]
    cut = TrialLog("0123", "policy", not_counted="the camera went stale")
    flawed = [
        replace(good[3], success=False),
        replace(good[4], success=False),
        replace(good[5], stamps_s=good[5].stamps_s * 2.5),
        replace(good[6], success=None, trial=cut),
    ]
    one_gap = replace(good[2], stamps_s=good[2].stamps_s + 0.1 * (np.arange(8) > 3), success=None)
    path = write_dataset(tmp_path / "data", [*good[:2], one_gap, *flawed])
    write_anchors(AnchorSet(tuple((one.id, 0) for one in good)), tmp_path / "anchors.json")
    command = ("train", path, "--anchors", tmp_path / "anchors.json", "--steps", 1, "--out")
    _, out, _ = pes.run(*command, tmp_path / "usual")
    assert "left out: 2 marked as failed, 1 mostly gaps, 1 cut short as trials." in out
    learnt = read_manifest(tmp_path / "usual").encoders[0].fitted_on
    assert learnt.keys() < {one.id for one in good[:3]}
    kept = pes.json(*command, tmp_path / "kept", "--keep-failed")
    assert kept["left_out"] == {"mostly_gaps": 1, "interrupted_trial": 1}
    assert kept["episodes"] + kept["held_out_episodes"] == 5
    failures = write_dataset(tmp_path / "failures", [replace(one, success=False) for one in good])
    assert "--keep-failed" in pes.refused("train", failures, *command[2:], tmp_path / "none")


def test_a_loss_that_is_not_finite_ends_training_at_once(tiny, tmp_path, monkeypatch):
    monkeypatch.setitem(PRESETS, "default", replace(PRESETS["default"], solo_weight=np.nan))
    steps = []
    with pytest.raises(InputError, match="diverged"):
        train(*tiny, tmp_path / "policy", steps=500, progress=lambda *at: steps.append(at[0]))
    assert steps.count("Training") <= 10
    assert not (tmp_path / "policy").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--cameras", "front,sid"), "Did you mean 'side'? Valid choices: front, side"),
        (("--cameras", "front,front"), "named twice"),
        (("--preset", "fast"), "default, paper"),
        (("--preset", "paper"), "too small for this preset"),
        (("--decoder", "gru"), "mlp, lstm"),
        (("--steps", 0), "at least 1 step"),
        (("--device", "gpu"), "auto, cpu, cuda, cuda:N"),
        (("--device", "cuda:99"), "needs that GPU, and PyTorch finds"),
    ],
)
def test_bad_options_are_refused(trained, tmp_path, pes, options, cause):
    command = ("train", trained.source, "--anchors", trained.anchors, "--out", tmp_path / "policy")
    assert cause in pes.refused(*command, *options)
    assert not list(tmp_path.iterdir())


def test_foreign_anchors_and_inexact_replays_are_refused(tiny, tmp_path, pes):
    options = ("--anchors", tiny[1], "--out", tmp_path / "policy")
    other = make_dataset(tmp_path / "other", seed=1)
    assert "not a replay" in pes.refused("train", other, *options)
    inexact = make_replay(tmp_path / "replay", tiny[0], errors_m=dict.fromkeys(range(4), 0.02))
    assert "more than 1 cm off" in pes.refused("train", inexact, *options)


def test_edited_images_are_refused_even_when_their_features_are_cached(trained, tmp_path, pes):
    copy = shutil.copytree(trained.source, tmp_path / "copy")
    with h5py.File(episode_paths(copy)[0], "r+") as file:
        file["images/0"][0] = 0
    options = ("--anchors", trained.anchors, "--out", tmp_path / "policy")
    assert "checksum" in pes.refused("train", copy, *options)


def test_an_output_that_cannot_be_replaced_is_refused_before_training(trained, tmp_path, pes):
    (tmp_path / "thesis.tex").touch()
    command = ("train", trained.source, "--anchors", trained.anchors, "--out", tmp_path)
    assert pes.refused(*command).startswith(f"Error: {tmp_path} already exists")
    assert pes.refused(*command, "--force").startswith(f"Error: {tmp_path} is a folder with other")
