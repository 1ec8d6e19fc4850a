from dataclasses import replace

import numpy as np
import pytest

from perception_stitching.operations.check import check
from perception_stitching.operations.train import train
from pes_models.anchors.anchor_set import build_anchors
from pes_models.config.manifest import OWN_ERROR, read_manifest
from pes_models.config.presets import PRESETS
from pes_models.evaluation.verdict import CheckMetrics, judge, motion_limits
from pes_models.runtime.inference import open_runtime
from tests.support.synthetic import (
    make_dataset,
    make_episode,
    make_replay,
    make_setup,
    write_dataset,
)

pytestmark = pytest.mark.slow


def test_a_policy_that_acts_as_demonstrated_is_ok_and_an_unrepaired_one_is_bad(
    trained, adapted, tmp_path, pes
):
    runtime = open_runtime(adapted.path, "eager")
    episodes = [make_episode(make_setup(("front", "moved")), seed) for seed in range(3000, 3008)]
    for episode in episodes:
        episode.action[:] = [runtime.act(seen) for seen in episode.observations()]
    fresh = write_dataset(tmp_path / "fresh", episodes)
    repaired = pes.json("check", adapted.path, fresh)
    unrepaired = pes.json("check", trained.base, fresh, "--cameras", "front,moved")
    assert (repaired["verdict"], repaired["reasons"]) == ("ok", [])
    assert unrepaired["verdict"] == "bad"
    assert repaired["action_error"] < 0.01
    assert repaired["agreement"] > unrepaired["agreement"]
    assert min(slot["importance"] for slot in repaired["slots"]) > 0.1
    assert unrepaired["slots"][1]["importance"] < repaired["slots"][1]["importance"] / 2


def test_episodes_that_a_policy_learnt_from_never_make_it_ok(trained, adapted, tmp_path, pes):
    learnt = make_dataset(tmp_path / "learnt", episodes=1)
    status, out, _ = pes.run("check", trained.base, learnt)
    assert status == 0
    assert "Verdict: ok" not in out
    assert "No episode is held out" in out
    assert check(trained.base, trained.source)["held_out_episodes"] == 2
    others = dict.fromkeys(range(12, 40), "Left out.")
    replay = make_replay(tmp_path / "replay", trained.source, ("front", "moved"), failures=others)
    assert 2 <= check(adapted.path, replay)["held_out_episodes"] < 12


def test_a_wrong_gripper_or_too_few_episodes_spoil_a_good_motion():
    good = CheckMetrics(0.05, 0.1, 0.01, None, (1.0,))
    limits = (0.33, 0.4)
    assert judge(good, 5, limits) == ("ok", [])
    assert judge(good, 2, limits)[0] == judge(good, 0, limits)[0] == "doubtful"
    assert judge(replace(good, gripper_error=0.3), 5, limits)[0] == "doubtful"
    assert judge(replace(good, motion_error=float("nan")), 5, limits)[0] == "bad"


@pytest.mark.parametrize(
    ("own", "error", "verdict"),
    [
        (0.62, 0.63, "ok"),
        (0.62, 0.71, "doubtful"),
        (0.62, 0.75, "bad"),
        (0.05, 0.3, "ok"),
        (0.05, 0.63, "bad"),
        (None, 0.63, "bad"),
        (0.95, 0.95, "bad"),
    ],
)
def test_an_error_is_judged_against_what_training_left(trained, own, error, verdict):
    manifest = read_manifest(trained.base)
    manifest = replace(manifest, decoder=replace(manifest.decoder, origin={OWN_ERROR: own}))
    figures = CheckMetrics(0.05, error, 0.01, None, (1.0,))
    assert judge(figures, 5, motion_limits(manifest))[0] == verdict


def test_shaky_labels_raise_the_limits_but_a_short_run_does_not(tmp_path, monkeypatch):
    monkeypatch.setitem(PRESETS, "default", replace(PRESETS["default"], min_steps=60, passes=1))
    episodes, random = [make_episode(seed=seed) for seed in range(20)], np.random.default_rng(0)
    for episode in episodes:
        episode.action[:, :3] += random.normal(0, 0.1, (8, 3))
    shaky, anchors = write_dataset(tmp_path / "shaky", episodes), tmp_path / "anchors.json"
    build_anchors([shaky], anchors, count=16)
    train(shaky, anchors, tmp_path / "whole")
    train(shaky, anchors, tmp_path / "short", steps=5)
    assert check(tmp_path / "whole", shaky)["ok_motion_error"] > 0.5
    assert check(tmp_path / "short", shaky)["ok_motion_error"] == 0.33


def test_data_that_cannot_judge_the_policy_is_refused(trained, tmp_path, pes):
    source = make_dataset(tmp_path / "source", episodes=1, steps=2)
    for cause, dataset in {
        "too far off": make_replay(tmp_path / "far", source, ("front", "side"), errors_m={0: 0.05}),
        "all marked as failed": write_dataset(
            tmp_path / "failed", [replace(make_episode(), success=False)]
        ),
        "has side.": make_replay(tmp_path / "single", source, ["side"]),
        "size 24": make_dataset(tmp_path / "small", make_setup(size=24), episodes=1, steps=2),
        "rates differ": make_dataset(tmp_path / "slow", make_setup(rate_hz=10.0), episodes=1),
    }.items():
        assert cause in pes.refused("check", trained.base, dataset)
