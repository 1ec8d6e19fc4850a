from dataclasses import replace

import pytest

from perception_stitching.operations.check import check
from pes_models.evaluation.verdict import CheckMetrics, judge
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
    assert judge(good, 5) == ("ok", [])
    assert judge(good, 2)[0] == judge(good, 0)[0] == "doubtful"
    assert judge(replace(good, gripper_error=0.3), 5)[0] == "doubtful"
    assert judge(replace(good, motion_error=float("nan")), 5)[0] == "bad"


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
