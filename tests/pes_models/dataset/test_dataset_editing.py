"""`pes remove` and `pes merge`."""

from dataclasses import replace
from pathlib import Path

import pytest

from pes_models.anchors.anchor_set import AnchorSet, check_anchors, write_anchors
from pes_models.dataset.folder import DatasetWriter, episode_paths, open_dataset
from pes_models.dataset.pairing import pair_episodes
from tests.support.synthetic import (
    make_dataset,
    make_episode,
    make_replay,
    make_setup,
    write_dataset,
)

SECOND = "synthetic0000001"
ANCHORS = AnchorSet(((SECOND, 0), (SECOND, 3), ("synthetic0000002", 1)), {SECOND: 1})


@pytest.fixture
def data(tmp_path):
    """Four episodes, beside anchors in the middle two and a JSON file of another kind."""
    write_anchors(ANCHORS, tmp_path / "anchors.json")
    (tmp_path / "notes.json").write_text("[1]")
    return make_dataset(tmp_path / "data")


def ids(path):
    return [episode.id for episode in open_dataset(path).episodes]


def test_a_removed_episode_can_be_moved_back_even_after_more_were_recorded(data, pes):
    before, last = ids(data), episode_paths(data)[-1]
    report = pes.json("remove", last, last)
    assert (ids(data), report["warnings"]) == (before[:-1], [])
    DatasetWriter(data, make_setup()).add(added := make_episode(seed=9))
    (data / "removed" / last.name).rename(last)
    assert ids(data) == [*before, added.id]


@pytest.mark.parametrize("damaged", [False, True])
def test_removing_an_anchors_episode_warns(data, pes, monkeypatch, damaged):
    monkeypatch.chdir(data)
    if damaged:
        episode_paths(data)[1].write_bytes(b"")
    status, _, warning = pes.run("remove", "episode_000001.h5")
    assert status == 0
    assert "../anchors.json has 2 of its 3 anchors" in warning


def test_an_anchor_set_elsewhere_is_checked_when_named(data, tmp_path, pes):
    replay = make_replay(tmp_path / "far" / "replay", data)
    first, second = episode_paths(replay)[1:3]
    elsewhere = (tmp_path / "anchors.json").rename(data / "anchors.json")
    assert pes.json("remove", first)["anchor_sets"] == []
    (warning,) = pes.json("remove", second, "--anchors", elsewhere)["warnings"]
    assert "1 of its 3" in warning


@pytest.mark.parametrize("home", [".", "anchors"])
@pytest.mark.parametrize("linked", [False, True])
def test_removing_finds_the_anchors_in_the_walk_throughs_layout(
    data, tmp_path, pes, monkeypatch, home, linked
):
    project = tmp_path / "project"
    (project / home).mkdir(parents=True)
    (tmp_path / "anchors.json").rename(project / home / "anchors.json")
    (disk := tmp_path / "disk" if linked else project / "data").mkdir()
    data.rename(disk / "demos")
    if linked:
        (project / "data").symlink_to(disk)
    (warning,) = pes.json("remove", project / "data/demos/episode_000001.h5")["warnings"]
    assert "2 of its 3 anchors" in warning
    assert "anchors are lost" in warning
    monkeypatch.chdir(project)
    report = pes.json("remove", "data/demos/episode_000002.h5")
    assert report["anchor_sets"] == [str(Path(home, "anchors.json"))]
    assert "anchors are lost" in report["warnings"][0]


def test_removing_an_earlier_episode_warns_that_positions_move(data, pes):
    (warning,) = pes.json("remove", episode_paths(data)[0])["warnings"]
    assert "loses no anchor" in warning


def test_one_wrong_name_removes_nothing(data, tmp_path, pes):
    files, other = episode_paths(data), make_dataset(tmp_path / "other", episodes=1)
    for wrong in (data, data / "episode_000009.h5", tmp_path / "anchors.json"):
        assert "not an episode file" in pes.refused("remove", files[0], wrong)
    assert "two datasets" in pes.refused("remove", files[0], *episode_paths(other))
    assert "not an anchor file" in pes.refused("remove", files[0], "--anchors", tmp_path / "typo")
    (data / "removed").mkdir()
    (data / "removed" / files[1].name).write_bytes(b"kept")
    assert "already exists" in pes.refused("remove", *files[:2])
    assert episode_paths(data) == files


def test_merged_demonstrations_pair_with_their_merged_replays(data, tmp_path, pes):
    more = make_dataset(tmp_path / "more", episodes=2, seed=1)
    replays = [make_replay(tmp_path / f"{one.name}2", one) for one in (more, data)]
    report = pes.json("merge", data, more, "--out", tmp_path / "all")
    pes.json("merge", *replays, "--out", tmp_path / "all2")
    assert ids(tmp_path / "all") == ids(data) + ids(more)
    assert len(pair_episodes(open_dataset(tmp_path / "all"), open_dataset(tmp_path / "all2"))) == 6
    (warning,) = report["warnings"]
    assert "still fits, with anchors in 2 of the 6" in warning


def test_a_merge_names_what_it_leaves_out(data, tmp_path, pes):
    overlapping = write_dataset(tmp_path / "more", [make_episode(seed=3), make_episode(seed=4)])
    (damaged := episode_paths(data)[1]).write_bytes(b"")
    report = pes.json("merge", data, overlapping, "--out", tmp_path / "all")
    assert [name[-1] for name in ids(tmp_path / "all")] == list("0234")
    assert report["duplicates"] == [str(episode_paths(overlapping)[0])]
    left_out, anchors = report["warnings"]
    assert str(damaged) in left_out
    assert "does not fit" in anchors


def test_a_later_replay_overrides_an_earlier_one_only_if_it_did_not_fail(data, tmp_path, pes):
    first = make_replay(tmp_path / "first", data, failures={1: "slipped"})
    again = make_replay(tmp_path / "again", data, failures={2: "slipped"})
    pes.json("merge", first, again, "--out", tmp_path / "all")
    check_anchors(ANCHORS, open_dataset(tmp_path / "all"))


def test_what_cannot_be_one_dataset_is_not_merged(data, tmp_path, pes):
    out = ("--out", tmp_path / "all")
    other = make_dataset(tmp_path / "other", make_setup(("front", "top")), episodes=1)
    impostor = write_dataset(tmp_path / "impostor", [replace(make_episode(seed=7), id=SECOND)])
    assert "'cameras'" in pes.refused("merge", data, other, *out)
    assert "share the id" in pes.refused("merge", data, impostor, *out)
    assert "at least two" in pes.refused("merge", data, *out)
    assert "would destroy" in pes.refused("merge", data, impostor, "--out", data, "--force")
    assert not out[1].exists()
