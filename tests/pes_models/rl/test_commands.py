import json
from dataclasses import replace

import cv2
import imageio_ffmpeg
import numpy as np
import pytest
import torch
from filelock import FileLock

from perception_stitching import rl_evaluate, rl_train
from pes_models.rl.agent_folder import restore_agent
from pes_models.rl.episodes import episode_seed
from pes_models.rl.manifest import read_agent, read_agent_manifest
from pes_models.rl.settings import PRESETS
from tests.support.spot_environments import SPOT

pytestmark = pytest.mark.slow


@pytest.fixture
def train(pes, small, tmp_path):
    """The start of a command that writes `tmp_path / "agent"`."""
    return ("rl", "train", "--task", SPOT, "--out", tmp_path / "agent", "--steps", 20)


def weights_of(path):
    return {
        name: one
        for name, one in read_agent_manifest(path).checksums.items()
        if "curve" not in name
    }


def test_an_agent_learns_from_pixels_what_random_actions_cannot(tmp_path, monkeypatch):
    preset = PRESETS["cpu"]
    recipe = replace(preset.recipe, batch=32, warm_up=50, n_steps=1)
    monkeypatch.setattr("pes_sim.rl.tasks.CPU_DISCOUNT", 0.0)
    monkeypatch.setitem(PRESETS, "cpu", replace(preset, recipe=recipe, image_size=24))
    rl_train(tmp_path / "agent", task=SPOT, steps=200)
    taught, control = (rl_evaluate(tmp_path / "agent", random=one) for one in (False, True))
    # No constant action gets more than 5 on average, and random ones get 3.75.
    assert taught["mean_return"] > 8
    assert 3 < control["mean_return"] < 4.5
    assert taught["success_rate"] == 1


def test_train_then_eval_gives_a_return_a_curve_and_a_video(pes, small, tmp_path):
    agent, video = tmp_path / "mon agent", tmp_path / "film.mp4"
    options = ("--task", "cartpole-swingup", "--steps", 4, "--augment", "overlay")
    report = pes.json("rl", "train", *options, "--out", agent)
    assert (report["environment_steps"], report["overlays"]) == (32, "generated")
    assert cv2.imread(report["curve"]).std() > 0
    assert pes.json("info", agent)["kind"] == "agent"
    result = pes.json(
        "rl", "eval", agent, "--mode", "video_hard", "--episodes", 1, "--video", video
    )
    assert result["returns"] == [result["mean_return"]]
    assert result["backgrounds"] == "generated"
    assert imageio_ffmpeg.count_frames_and_secs(video)[0] == 125
    over_an_input = ("--mode", "video_hard", "--backgrounds", tmp_path, "--video", video, "--force")
    assert "would destroy" in pes.refused("rl", "eval", agent, *over_an_input)


@pytest.mark.parametrize(
    "options",
    [
        "--encoder drq",
        "--encoder rrl",
        "--layer 1 --augment overlay,conv",
        "--finetune --repeat 2",
        "--backbone resnet50 --layer 1",
    ],
)
def test_each_kind_of_agent_trains_and_plays(pes, train, tmp_path, options):
    assert pes.json(*train, "--steps", 6, *options.split())["updates"] == 3
    assert len(pes.json("rl", "eval", tmp_path / "agent", "--episodes", 2)["returns"]) == 2


def test_a_seed_repeats_a_run_and_a_test(pes, train, tmp_path):
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        pes.json(*train, "--out", tmp_path / name, "--seed", seed)
    assert weights_of(tmp_path / "first") == weights_of(tmp_path / "again")
    assert weights_of(tmp_path / "first") != weights_of(tmp_path / "other")
    few, more = (rl_evaluate(tmp_path / "first", episodes=one)["returns"] for one in (2, 3))
    assert few == more[:2]


def test_no_test_episode_is_a_training_episode():
    trained, tested = (
        {episode_seed(seed, number, training) for seed in range(3) for number in range(200)}
        for training in (True, False)
    )
    assert len(trained) == len(tested) == 600
    assert trained.isdisjoint(tested)


def test_a_pool_holds_the_trunks_statistics_after_the_warm_up(pes, train, tmp_path, monkeypatch):
    def statistics():
        return restore_agent(*read_agent(tmp_path / "agent")).encoder.trunk.bn1.running_mean

    preset = PRESETS["cpu"]
    monkeypatch.setitem(PRESETS, "cpu", replace(preset, recipe=replace(preset.recipe, warm_up=10)))
    monkeypatch.setitem(PRESETS, "cpu", PRESETS["cpu"].taught_by_critic())
    pes.json(*train)
    held = statistics()
    pes.json(*train, "--steps", 40)
    assert statistics().equal(held)
    pes.json(*train, "--seed", 1, "--force")
    assert not statistics().equal(held), "they come from the frames of the warm-up"


@pytest.mark.parametrize("capacity", [1000, 15])
def test_a_killed_run_goes_on_as_if_nothing_had_happened(small, tmp_path, monkeypatch, capacity):
    """Without augmentation or a pool, a checkpoint holds all that there is."""
    preset = PRESETS["cpu"]
    recipe = replace(preset.recipe, pooled=False, capacity=capacity, augment=())
    monkeypatch.setitem(PRESETS, "cpu", replace(preset, recipe=recipe, image_size=32))
    monkeypatch.setattr("pes_models.rl.train.CHECKPOINT_PERIOD_S", 0)
    monkeypatch.setattr("pes_models.rl.train.SAVING_SHARE", float("inf"))

    def kill(stage, done, total):
        if done == 35:
            raise KeyboardInterrupt

    rl_train(tmp_path / "whole", task=SPOT, steps=40)
    with pytest.raises(KeyboardInterrupt):
        rl_train(tmp_path / "killed", task=SPOT, steps=40, progress=kill)
    assert rl_evaluate(tmp_path / "killed", episodes=1)["environment_steps"] == 30
    assert rl_train(tmp_path / "killed", task=SPOT, steps=40)["resumed_at_step"] == 30
    assert weights_of(tmp_path / "killed") == weights_of(tmp_path / "whole")
    assert len(list(tmp_path.glob("killed.checkpoint/rows*"))) == (4 if capacity > 44 else 2)


def test_a_finished_agent_is_trained_further_or_kept_unless_forced(pes, train, tmp_path):
    pes.json(*train)
    first = weights_of(tmp_path / "agent")
    assert "Raise --steps" in pes.refused(*train)
    assert "seed was 0" in pes.refused(*train, "--steps", 30, "--seed", 1)
    with FileLock(tmp_path / "agent.checkpoint" / "lock"):
        assert "Another process" in pes.refused(*train, "--steps", 30)
    assert weights_of(tmp_path / "agent") == first

    further = pes.json(*train, "--steps", 30)
    assert (further["resumed_at_step"], further["episodes"], further["updates"]) == (20, 3, 20)
    assert pes.json(*train, "--force")["resumed_at_step"] == 0
    assert weights_of(tmp_path / "agent") == first


def test_a_run_goes_on_with_the_preset_that_it_began_with(pes, train, tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setitem(PRESETS, "cpu", PRESETS["cpu"].taught_by_critic())
        pes.json(*train, "--steps", 2)
    assert "layer was 2, augment was ()" in pes.refused(*train)
    assert pes.json(*train, "--layer", 2, "--augment", "none")["resumed_at_step"] == 2
    assert read_agent_manifest(tmp_path / "agent").run.network.keypoints is None


@pytest.mark.parametrize(("augment", "distilled"), [("backdrop,conv", True), ("none", False)])
def test_an_augmented_agent_is_distilled_once(small, tmp_path, augment, distilled):
    options = {"task": SPOT, "augment": augment.split(",") if distilled else ()}
    stages = []
    for steps in (10, 12):
        rl_train(
            tmp_path / "agent", steps=steps, progress=lambda *at: stages.append(at[:2]), **options
        )
        assert read_agent_manifest(tmp_path / "agent").distilled == distilled
    assert stages.count(("Distilling", 1)) == distilled


def test_training_further_keeps_a_link_and_the_users_own_files(pes, train, tmp_path):
    (tmp_path / "disk").mkdir()
    agent = tmp_path / "agent"
    agent.symlink_to(tmp_path / "disk")
    pes.json(*train, "--steps", 2, "--force")
    (agent / "notes").mkdir()
    (agent / "notes" / "curve.png").write_text("mine")
    assert pes.json(*train, "--steps", 4)["resumed_at_step"] == 2
    assert agent.is_symlink()
    assert (agent / "notes" / "curve.png").read_text() == "mine"


def test_an_agent_that_is_saved_while_it_is_read_is_not_called_damaged(
    pes, train, tmp_path, monkeypatch
):
    pes.json(*train, "--steps", 2)
    outdated = [read_agent_manifest(tmp_path / "agent")]
    pes.json(*train, "--steps", 4)
    monkeypatch.setattr(
        "pes_models.rl.manifest.read_agent_manifest",
        lambda path: outdated.pop() if outdated else read_agent_manifest(path),
    )
    assert pes.json("info", tmp_path / "agent")["steps"] == 4


@pytest.mark.parametrize("pattern", ["state.*", "rows_*"])
@pytest.mark.parametrize("content", [b"cut short", None])
def test_a_damaged_checkpoint_is_refused_and_the_agent_kept(pes, train, tmp_path, pattern, content):
    pes.json(*train, "--steps", 2)
    (file,) = (tmp_path / "agent.checkpoint").glob(pattern)
    file.write_bytes(content) if content else file.unlink()
    assert "--force" in pes.refused(*train)
    assert read_agent_manifest(tmp_path / "agent").steps == 2


def test_agents_and_policies_are_verified_and_not_mistaken(pes, train, tiny_policy, tmp_path):
    pes.json(*train, "--steps", 2)
    agent = tmp_path / "agent"
    assert "pes rl eval" in pes.refused("eval", agent)
    assert "`pes eval`" in pes.refused("rl", "eval", tiny_policy)
    assert "other contents" in pes.refused(*train, "--out", tiny_policy, "--force")
    assert "Valid choices: train." in pes.refused("rl", "eval", agent, "--mode", "video_hard")
    assert "no backgrounds" in pes.refused("rl", "eval", agent, "--backgrounds", tmp_path)
    (agent / "actor.safetensors").write_bytes(b"cut short")
    assert "actor.safetensors is damaged" in pes.refused("info", agent)
    (agent / "manifest.json").write_text(json.dumps({"format_version": 2}))
    assert "format_version 2" in pes.refused("rl", "eval", agent)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--task cartpole_swingup", "Did you mean 'cartpole-swingup'?"),
        ("--task gym:Nothing-v0", "my_package:MyTask-v0"),
        ("--task gym:CartPole-v1", "bounded Box"),
        ("--task gym:tests.support.spot_environments:Unseen-v0", "gives no pixels"),
        ("--task gym:tests.support.spot_environments:NanSpot-v0", "must be finite"),
        ("--task gym:tests.support.spot_environments:Remote-v0", "host"),
        ("--out .", "present folder"),
        ("--preset gpu", "cpu, paper"),
        ("--steps 0", "at least 1"),
        ("--layer 5", "1 to 4"),
        ("--encoder drq --finetune", "no pretrained trunk"),
        ("--augment overlays", "Did you mean 'overlay'?"),
        ("--augment overlay --overlays absent", "no folder with files"),
        ("--preset paper --augment backdrop", "overlay, conv"),
        ("--augment conv --overlays .", "needs `--augment overlay`"),
        ("--weights absent/moco.pth.tar", "no weights at"),
    ],
)
def test_bad_input_is_refused_and_writes_no_agent(pes, train, tmp_path, options, message):
    assert message in pes.refused(*train, *options.split())
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("preset", PRESETS)
def test_an_agent_trains_resumes_and_plays_on_a_gpu(small, tmp_path, preset):
    for steps in (10, 20):
        rl_train(tmp_path / "agent", task=SPOT, preset=preset, steps=steps)
    assert np.isfinite(rl_evaluate(tmp_path / "agent", episodes=1)["mean_return"])


@pytest.mark.parametrize("task", ["cartpole-swingup", "reach-duplo", "drawer-open"])
def test_the_paper_preset_trains_at_full_quality(small, task, tmp_path):
    assert rl_train(tmp_path / "agent", task=task, preset="paper", steps=4)["updates"] == 1
    assert read_agent_manifest(tmp_path / "agent").run.scene.image_size == 84
