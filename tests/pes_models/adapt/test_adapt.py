import shutil
from dataclasses import replace

import numpy as np
import pytest

from perception_stitching.operations.adapt import adapt
from perception_stitching.operations.stitch import stitch
from perception_stitching.operations.train import train
from pes_models.adapt.coverage import covering_order
from pes_models.config.manifest import read_manifest, read_views
from pes_models.dataset.folder import open_dataset
from pes_models.dataset.pairing import frame_weights
from pes_models.dataset.split import with_split
from pes_models.dataset.views import summarise_view
from pes_models.errors import InputError
from pes_models.runtime.inference import open_runtime
from tests.pes_models.test_stitch import reach_error
from tests.support.synthetic import (
    make_dataset,
    make_episode,
    make_replay,
    make_setup,
    replay_episode,
    write_dataset,
)

pytestmark = pytest.mark.slow


def test_a_few_replays_repair_a_moved_camera_where_a_blind_slot_does_not(trained, adapted):
    assert adapted.report["cameras"] == ["front", "moved"]
    assert (adapted.report["episodes"], adapted.report["held_out_episodes"]) == (10, 10)
    error = reach_error(adapted.path, 2)
    assert error < 0.5 * reach_error(trained.base, 2, ["front", "moved"])
    assert error < 0.5 * reach_error(adapted.path, 2, blind=True)


def test_only_the_adapted_slot_changes_and_it_knows_its_new_view(trained, adapted):
    before, after = (read_manifest(path).checksums for path in (trained.base, adapted.path))
    changed = {name for name in before if before[name] != after.get(name)}
    changed.remove("outputs_2.safetensors")
    assert changed == {"encoder_2.safetensors", "view_2.safetensors"}
    fitted = read_manifest(adapted.path).encoders[1].fitted_on
    episodes = [one for one in open_dataset(trained.replay).episodes if one.source_id in fitted]
    assert read_views(adapted.path)[1].to_bytes() == summarise_view(episodes, "moved").to_bytes()


def test_an_adapted_encoder_stitches_into_another_policy_and_runs_in_onnx(
    trained, adapted, tmp_path
):
    stitch(trained.donor, adapted.path, tmp_path / "s", slot=2)
    assert reach_error(tmp_path / "s", 2) < 0.65 * reach_error(tmp_path / "s", 2, blind=True)
    seen = make_episode(make_setup(("back", "moved"))).observations()[0]
    onnx, eager = (open_runtime(tmp_path / "s", name).act(seen) for name in ("onnx", "eager"))
    np.testing.assert_allclose(onnx, eager, atol=1e-3)


def test_one_tiny_replay_adapts_two_slots_repeatably(trained, tmp_path, pes):
    source = make_dataset(tmp_path / "source", episodes=2, steps=1)
    replay = make_replay(tmp_path / "replay", source, failures={0: "The arm was blocked."})
    command = ("adapt", trained.base, source, replay, "--slot", 2, "--slot", 1, "--out")
    report = pes.json(*command, tmp_path / "first")
    assert (report["cameras"], report["episodes"]) == (["back", "moved"], 1)
    assert (report["held_out_episodes"], report["suggested"]) == (0, [0])
    assert np.isfinite(report["action_error"])
    assert pes.json(*command, tmp_path / "second")["id"] == report["id"]


def test_the_papers_network_adapts_to_a_camera_of_another_size(tmp_path, pes):
    source = make_dataset(tmp_path / "source", make_setup(["front"], 64), episodes=1, steps=2)
    pes.json("anchors", source, "--count", 2, "--out", tmp_path / "anchors.json")
    train(source, tmp_path / "anchors.json", tmp_path / "p", preset="paper", steps=1)
    episode = replay_episode(open_dataset(source).episodes[0], make_setup(["new"], 24))
    replay = write_dataset(tmp_path / "replay", [episode])
    adapt(tmp_path / "p", source, replay, tmp_path / "out", slots=[1])
    assert np.isfinite(open_runtime(tmp_path / "out", "eager").act(episode.observations()[0])).all()


def test_frames_that_were_replayed_too_far_off_teach_nothing(trained, tmp_path):
    source = make_dataset(tmp_path / "source", episodes=1, steps=3)
    episode = replay_episode(open_dataset(source).episodes[0], make_setup(("front", "moved")))
    log = replace(episode.replay, position_error_m=np.array([0.0, 0.01, 0.03]))
    weights = frame_weights(replace(episode, replay=log))
    assert weights[0] == 1 > weights[1] > weights[2] == 0
    encoders = set()
    for level in (0, 255):
        episode.images["moved"][2] = level
        replay = write_dataset(tmp_path / f"replay{level}", [replace(episode, replay=log)])
        report = adapt(trained.base, source, replay, tmp_path / f"{level}", slots=[2])
        assert report["dropped_frames"] == 1
        encoders.add((tmp_path / f"{level}/encoder_2.safetensors").read_bytes())
    assert len(encoders) == 1


def test_a_camera_may_keep_its_name_but_the_old_view_cannot_teach_twice(trained, tmp_path, pes):
    source = make_dataset(tmp_path / "source", episodes=1, steps=2)
    # As two imports of one trajectory are: the same id and camera names, and other pictures.
    (episode,) = open_dataset(source).episodes
    images = {"front": episode.images["front"], "side": episode.images["side"][:, ::-1].copy()}
    replay = write_dataset(tmp_path / "replay", [replace(episode, images=images)])
    once = tmp_path / "once"
    assert adapt(trained.base, source, replay, once, slots=[2])["cameras"] == ["front", "side"]
    again = ("adapt", once, source, replay, "--out", tmp_path / "twice", "--slot")
    assert "already adapted" in pes.refused(*again, 2)
    assert pes.json(*again, 1)["episodes"] == 1


def test_episodes_are_suggested_before_any_replay_exists(trained, adapted, pes):
    status, out, _ = pes.run("adapt", trained.base, trained.source, "--episodes", 10)
    suggested = [int(number) for number in out.split()[-1].split(",")]
    assert (status, len(set(suggested))) == (0, 10)
    episodes = open_dataset(trained.source).episodes
    fitted = read_manifest(adapted.path).encoders[1].fitted_on
    assert {episodes[position].id for position in suggested} == set(fitted)
    assert not set(suggested) & set(adapted.report["suggested"])


def test_the_suggestion_takes_one_episode_of_each_kind_before_it_repeats_one():
    episodes = [make_episode(seed=seed) for seed in (0, 1, 2) for _ in range(4)]
    assert sorted(index // 4 for index in covering_order(episodes, 3)) == [0, 1, 2]
    assert [index // 4 for index in covering_order(episodes, 1, done=[0, 9])] == [1]
    assert sorted(covering_order(episodes, 99)) == list(range(12))


def test_mistakes_are_refused_and_nothing_is_written(trained, tmp_path, pes):
    source = make_dataset(tmp_path / "source", episodes=2, steps=2, seed=7)
    replay = make_replay(tmp_path / "replay", source)
    far_off = make_replay(tmp_path / "far", source, errors_m={0: 0.05, 1: 0.05})
    single = make_replay(tmp_path / "single", source, ["moved"])
    for cause, arguments in {
        "not a replay of": (trained.source, replay, "--slot", 2),
        "2 cm": (source, far_off, "--slot", 2),
        "lacks slot 2's camera": (replay, source, "--slot", 2),
        "no slot 3": (source, replay, "--slot", 3),
        "Name each slot": (source, replay),
        "no camera in position 2": (source, single, "--slot", 2),
        "Did you mean 'moved'": (source, replay, "--slot", 2, "--cameras", "move"),
        "Two slots": (source, source, "--slot", 2, "--cameras", "front"),
        "has 2 usable": (source, replay, "--slot", 2, "--episodes", 3),
        "needs both": (source, "--slot", 2),
    }.items():
        message = pes.refused("adapt", trained.base, *arguments, "--out", tmp_path / "out")
        assert cause in message
    assert not (tmp_path / "out").exists()
    over = ("--slot", 2, "--out", trained.base, "--force")
    assert "destroy" in pes.refused("adapt", trained.base, source, replay, *over)


def test_views_are_verified_without_reading_the_weights(trained, tmp_path):
    policy = shutil.copytree(trained.base, tmp_path / "policy")
    (policy / "decoder.safetensors").unlink()
    assert len(read_views(policy)) == 2
    (policy / "view_2.safetensors").write_bytes((policy / "view_1.safetensors").read_bytes())
    with pytest.raises(InputError, match="damaged"):
        read_views(policy)


def test_the_validation_split_is_neither_fitted_nor_suggested(trained, tmp_path, pes):
    episodes = [with_split(make_episode(seed=seed), seed < 2) for seed in range(4)]
    source = write_dataset(tmp_path / "source", episodes)
    replays = make_replay(tmp_path / "replays", source)
    report = adapt(trained.base, source, replays, tmp_path / "out", slots=[2])
    assert (report["episodes"], report["held_out_episodes"]) == (2, 2)
    fitted = read_manifest(tmp_path / "out").encoders[1].fitted_on
    assert fitted.keys() == {one.id for one in episodes[2:]}
    assert sorted(adapt(trained.base, source)["suggested"]) == [2, 3]
    only_valid = make_replay(tmp_path / "valid", source, failures={2: "missed", 3: "missed"})
    options = ("--slot", 2, "--out", tmp_path / "none")
    assert "validation split" in pes.refused("adapt", trained.base, source, only_valid, *options)


def test_a_new_camera_that_name_and_position_disagree_on_must_be_named(trained, tmp_path, pes):
    replays = make_replay(tmp_path / "replays", trained.source, ("front", "spare", "side"))
    options = ("--slot", 2, "--out", tmp_path / "out")
    assert "--cameras" in pes.refused("adapt", trained.base, trained.source, replays, *options)
