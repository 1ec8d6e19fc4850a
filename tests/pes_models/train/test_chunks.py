from dataclasses import replace

import numpy as np
import pytest
import torch

from perception_stitching.operations.adapt import adapt
from perception_stitching.operations.check import check
from perception_stitching.operations.stitch import stitch
from perception_stitching.operations.train import train
from pes_models.anchors.anchor_set import build_anchors, read_anchors
from pes_models.config.manifest import ChunkSpec
from pes_models.config.training import TrainingConfig
from pes_models.dataset.folder import open_dataset
from pes_models.networks.chunk_head import ChunkHead
from pes_models.networks.devices import seeded
from pes_models.robot.geometry import Pose
from pes_models.runtime.inference import open_runtime
from pes_models.train.data import TrainingData
from tests.support.synthetic import film, make_episode, make_policy, make_setup, write_dataset

CHUNK = ChunkSpec(steps=5, executed=2)


def chunks_of(folder, episode, frames):
    """The labels of these frames, with the episode as the whole dataset."""
    dataset = write_dataset(folder / "data", [episode])
    build_anchors([dataset], folder / "anchors.json", count=2)
    anchors = read_anchors(folder / "anchors.json")
    data = TrainingData(open_dataset(dataset), anchors, TrainingConfig())
    return data.labels(np.array(frames), CHUNK)


def test_a_chunk_holds_the_teachers_next_targets_as_seen_from_its_first_pose(tmp_path):
    episode, random = make_episode(), np.random.default_rng(0)
    poses = [Pose.from_array(one).moved(0, random.normal(0, 0.4, 3)) for one in episode.pose]
    action = random.uniform(-1, 1, (8, 7)).astype(np.float32)
    episode = replace(episode, pose=np.array([one.as_array() for one in poses]), action=action)
    early, late = chunks_of(tmp_path, episode, [1, 6])
    np.testing.assert_allclose(early[0], action[1], atol=1e-6)
    for chunk, steps in ((early, [1, 2, 3, 4, 5]), (late, [6, 7, 7, 7, 7])):
        for row, step in zip(chunk, steps, strict=True):
            wanted = episode.setup.actions.target(action[step], poses[step], poses[step])
            given = poses[steps[0]].moved(0.05 * row[:3], 0.5 * row[3:6])
            assert given.distance_m(wanted) + given.angle_rad(wanted) < 1e-5
            assert row[6] == action[step, 6]


def test_actions_that_add_to_the_last_target_stay_as_they_are_and_end_at_rest(tmp_path):
    episode = make_episode(make_setup(reference="target"))
    (chunk,) = chunks_of(tmp_path, episode, [5])
    np.testing.assert_array_equal(chunk[:3], episode.action[5:])
    np.testing.assert_array_equal(chunk[3:], [[0] * 6 + [episode.action[-1, 6]]] * 2)


def test_a_chunk_leaves_out_a_pause_and_knows_nothing_beyond_a_gap(tmp_path):
    episode = make_episode(make_setup(reference="target"))
    action = episode.action.copy()
    action[:, 6], action[1:3, :6] = -1, 0
    stamps_s = episode.stamps_s + (np.arange(8) > 4) * 0.2
    (chunk,) = chunks_of(tmp_path, replace(episode, action=action, stamps_s=stamps_s), [0])
    np.testing.assert_array_equal(chunk[:3], action[[0, 3, 4]])
    assert np.isnan(chunk[3:]).all()


def test_the_head_takes_one_of_two_ways_and_learns_nothing_from_unknown_rows():
    with seeded(0):
        head = ChunkHead(width=1, modes=5, steps=4)
    chunks = torch.tensor([1.0, -1.0]).view(2, 1, 1).repeat(1, 4, 7)
    chunks[:, 3] = torch.nan
    hidden, optimizer = torch.ones(2, 1), torch.optim.Adam(head.parameters(), 0.02)
    before = head.means.bias.detach().clone()
    for _ in range(200):
        optimizer.zero_grad()
        head.loss(hidden, chunks).backward()
        optimizer.step()
    chunk = head.predict(hidden)[0, :3].detach()
    assert (chunk - chunk[0, 0].sign()).abs().max() < 0.2
    assert (head.means.bias == before).view(5, 4, 7)[:, 3].all()


@pytest.fixture(scope="module")
def chunked(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("chunked") / "policy"
    options = {"decoder": "chunk", "chunk_steps": 6, "executed_steps": 4}
    train(trained.source, trained.anchors, path, steps=300, seed=1, **options)
    return path


def misses_m(policy, **options):
    """How far from each of some unseen spots the policy ends, on an arm that follows at once."""
    runtime, misses = open_runtime(policy, "eager", **options), []
    for seed in range(9000, 9008):
        start = make_episode(runtime.setup, seed, steps=1)
        goal_xy, pose = np.array(start.scene["goal_xy"]), Pose.from_array(start.pose[0])
        runtime.reset()
        for _ in range(8):
            poses = pose.as_array()[None]
            now = replace(start, pose=poses, images=film(runtime.setup, goal_xy, poses))
            pose = runtime.setup.actions.target(runtime.act(now.observations()[0]), pose, pose)
        misses.append(np.linalg.norm(pose.position[:2] - goal_xy))
    return np.median(misses)


@pytest.mark.slow
def test_a_chunked_policy_reaches_the_spot_and_again_after_either_repair(
    chunked, trained, tmp_path
):
    stitch(chunked, trained.donor, tmp_path / "stitched", slot=2)
    adapt(chunked, trained.source, trained.replay, tmp_path / "adapted", slots=[2], episodes=10)
    blind_m = misses_m(chunked, blind_slot=2)
    for policy in (chunked, tmp_path / "stitched", tmp_path / "adapted"):
        assert misses_m(policy) < 0.8 * blind_m
    assert check(chunked, trained.source)["verdict"] != "bad"


@pytest.mark.slow
def test_it_follows_a_chunks_targets_wherever_the_arm_is_and_then_looks_again(chunked):
    runtime, seen = open_runtime(chunked, "eager"), make_episode(seed=9000).observations()
    chunk = runtime.predict(seen[0])
    for row, now in zip(chunk[:4], seen, strict=False):
        target = runtime.setup.actions.target(runtime.act(now), now.pose, now.pose)
        assert target.position == pytest.approx(seen[0].pose.position + 0.05 * row[:3], abs=1e-6)
    assert runtime.act(seen[4]) == pytest.approx(runtime.predict(seen[4])[0].clip(-1, 1), abs=1e-5)
    runtime.reset()
    assert runtime.act(seen[0]) == pytest.approx(chunk[0].clip(-1, 1), abs=1e-5)


@pytest.mark.slow
def test_the_exported_graph_gives_the_chunk_and_says_how_much_to_execute(chunked, tmp_path, pes):
    from pes_models.runtime.onnx_session import onnxruntime

    pes.json("export", chunked, "--format", "onnx", "--out", tmp_path / "p.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "p.onnx")
    assert [(one.name, one.shape) for one in session.get_outputs()] == [("chunk", [1, 6, 7])]
    assert session.get_modelmeta().custom_metadata_map["executed_steps"] == "4"
    seen = make_episode(seed=9000).observations()[0]
    onnx, eager = (open_runtime(chunked, one).predict(seen) for one in ("onnx", "eager"))
    np.testing.assert_allclose(onnx, eager, atol=1e-3)


@pytest.mark.slow
def test_where_actions_add_to_the_last_target_the_rows_are_played_as_they_are(tmp_path):
    setup = make_setup(reference="target")
    runtime = open_runtime(make_policy(tmp_path, setup, decoder="chunk"), "eager")
    seen = make_episode(setup).observations()
    expected = runtime.predict(seen[0])[:8].clip(-1, 1)
    np.testing.assert_allclose([*map(runtime.act, seen)], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--executed-steps", 4), "needs --decoder chunk"),
        (("--decoder", "chunk", "--executed-steps", 17), "Cannot execute 17 of a chunk's 16"),
        (("--decoder", "chunk", "--executed-steps", 0), "Cannot execute 0"),
        (("--decoder", "chunk", "--chunk-steps", 999), "at most 128"),
    ],
)
def test_a_chunk_that_cannot_be_played_is_refused(pes, tmp_path, options, message):
    command = ("train", tmp_path / "data", "--anchors", tmp_path / "a", "--out", tmp_path / "out")
    assert message in pes.refused(*command, *options)
