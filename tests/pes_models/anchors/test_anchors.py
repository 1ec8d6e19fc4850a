import json
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from sklearn.cluster import KMeans

from pes_models.anchors.anchor_set import AnchorSet, check_anchors, choose_anchors, read_anchors
from pes_models.anchors.clustering import representative_frames
from pes_models.dataset.folder import DatasetWriter, episode_paths, open_dataset
from pes_models.errors import InputError
from tests.support.synthetic import (
    make_dataset,
    make_episode,
    make_replay,
    make_setup,
    replay_episode,
    write_dataset,
)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return make_dataset(tmp_path_factory.mktemp("anchors") / "source")


def test_a_seed_gives_the_same_anchors_with_or_without_the_replay(source, tmp_path, pes):
    replay = make_replay(tmp_path / "replay", source)
    alone = pes.json("anchors", source, "--count", 8, "--out", tmp_path / "a.json")
    both = pes.json("anchors", source, replay, "--count", 8, "--out", tmp_path / "b.json")
    described = pes.json("info", tmp_path / "a.json")
    assert alone["id"] == both["id"] == described["id"]
    assert (described["kind"], described["count"]) == ("anchors", 8)


def test_the_id_depends_on_the_frames_and_their_order():
    frames = (("a", 1), ("b", 2))
    assert AnchorSet(frames).id == AnchorSet(frames, {"a": 0}).id
    assert AnchorSet(frames).id != AnchorSet(frames[::-1]).id


def test_each_kind_of_image_gets_an_anchor():
    random = np.random.default_rng(0)
    scenes = random.integers(200, size=(6, 1, 8, 8, 3))
    clips = (scenes + random.integers(20, size=(6, 10, 8, 8, 3))).astype(np.uint8)
    numbers, _ = representative_frames([lambda clip=clip: clip for clip in clips], 6, seed=0)
    assert list(numbers // 10) == [0, 1, 2, 3, 4, 5]


def test_identical_frames_still_give_different_anchors():
    numbers, _ = representative_frames([lambda: np.zeros((9, 4, 4, 3), np.uint8)], 5, seed=0)
    assert len(set(numbers)) == 5


def test_the_clusters_are_as_tight_as_kmeans_on_raw_pixels():
    clips = [make_episode(seed=seed).images["front"] for seed in range(40)]
    pixels = np.concatenate(clips).reshape(320, -1).astype(np.float32)
    _, labels = representative_frames([lambda clip=clip: clip for clip in clips], 32, seed=0)
    groups = [pixels[labels == label] for label in set(labels)]
    inertia = sum(((group - group.mean(axis=0)) ** 2).sum() for group in groups)
    assert inertia <= 1.05 * KMeans(32, n_init=1, random_state=0).fit(pixels).inertia_


def test_large_images_take_no_more_memory_and_give_the_same_anchors(tmp_path):
    small = make_episode(make_setup(["front"], 84), steps=150)
    images = {"front": small.images["front"].repeat(4, axis=1).repeat(4, axis=2)}
    large = replace(small, setup=make_setup(["front"], 336), images=images)
    expected = choose_anchors(open_dataset(write_dataset(tmp_path / "small", [small])), 8)
    dataset = open_dataset(write_dataset(tmp_path / "large", [large]))
    tracemalloc.start()
    chosen = choose_anchors(dataset, 8)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert chosen == expected
    assert peak < 2 * images["front"].nbytes


def test_an_episode_that_is_mostly_gaps_feeds_no_anchors(tmp_path):
    sound, gappy = make_episode(seed=0), make_episode(seed=1)
    dataset = write_dataset(tmp_path / "data", [sound, replace(gappy, stamps_s=np.arange(8.0))])
    assert list(choose_anchors(open_dataset(dataset), 8).steps_by_episode()) == [sound.id]


def test_more_anchors_than_frames_are_refused(source, tmp_path, pes):
    message = pes.refused("anchors", source, "--count", 33, "--out", tmp_path / "a.json")
    assert "33 anchors" in message
    assert "32 usable frames" in message
    assert not list(tmp_path.iterdir())


def test_datasets_that_are_not_replays_of_each_other_are_refused(source, tmp_path, pes):
    other = make_dataset(tmp_path / "other", seed=1)
    out = tmp_path / "a.json"
    out.write_text("kept")
    message = pes.refused("anchors", source, other, "--count", 8, "--out", out, "--force")
    assert "not replays of each other" in message
    assert out.read_text() == "kept"


def test_anchors_over_1_cm_off_are_refused_until_their_episodes_are_redone(source, tmp_path, pes):
    replay = make_replay(tmp_path / "replay", source, errors_m={0: 0.009, 1: 0.011, 3: 0.05})
    command = ("anchors", source, replay, "--count", 32, "--out", tmp_path / "a.json")
    episodes = open_dataset(source).episodes
    listed = f"1 (id {episodes[1].id}), 3 (id {episodes[3].id})"
    assert f"episodes: {listed}: their anchors are more than 1 cm off" in pes.refused(*command)
    writer = DatasetWriter(replay, open_dataset(replay).setup)
    for index in (1, 3):
        writer.add(replay_episode(episodes[index], writer.setup))
    assert pes.json(*command)["count"] == 32


def test_failed_and_missing_replays_feed_no_anchors(source, tmp_path, pes):
    replay = make_replay(tmp_path / "replay", source, failures={1: "the grasp missed"})
    episode_paths(replay)[3].unlink()
    pes.json("anchors", source, replay, "--count", 16, "--out", tmp_path / "a.json")
    assert sorted(read_anchors(tmp_path / "a.json").positions.values()) == [0, 2]
    fixed_earlier = choose_anchors(open_dataset(source), 32, 0)
    with pytest.raises(InputError, match=r"1 \(id \w+\): their replay failed; 3 .* not replayed"):
        check_anchors(fixed_earlier, open_dataset(replay))


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda content: json.dumps(content)[:-9], "truncated"),
        (lambda content: json.dumps(content | {"frames": content["frames"][::-1]}), "edited"),
        (lambda content: json.dumps(content | {"format_version": 2}), "format_version 2"),
        (lambda content: "[]", "another kind of file"),
    ],
)
def test_a_spoilt_anchor_file_is_refused(source, tmp_path, pes, edit, cause):
    path = tmp_path / "a.json"
    pes.json("anchors", source, "--count", 4, "--out", path)
    path.write_text(edit(json.loads(path.read_text())))
    assert cause in pes.refused("info", path)


def test_nodes_can_read_anchors_and_manifests_without_torch_or_sklearn():
    code = (
        "import sys, pes_models.anchors.anchor_set, pes_models.config.manifest; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "sklearn"} & set(loaded)
