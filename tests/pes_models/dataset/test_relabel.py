"""`pes relabel` and `pes bring-back`, and edits from a stale list or beside others."""

import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest

from perception_stitching import bring_back, relabel, remove
from pes_models.anchors.anchor_set import build_anchors, check_anchors
from pes_models.dataset import editing
from pes_models.dataset.episode_file import read_episode, write_episode
from pes_models.dataset.exclusion import exclusion_reason
from pes_models.dataset.folder import DatasetWriter, episode_paths, open_dataset
from pes_models.dataset.pairing import pair_episodes
from pes_models.errors import InputError
from pes_models.files.json_file import parse_json
from pes_models.files.output_kinds import EPISODE
from tests.support.full_views import filmed
from tests.support.paths import ROOT
from tests.support.synthetic import make_dataset, make_episode, make_replay, make_setup


@pytest.fixture
def data(tmp_path):
    return make_dataset(tmp_path / "data", episodes=3)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def header(file):
    with h5py.File(file) as stored:
        return parse_json(stored["header"][()])


@pytest.mark.parametrize("made_by", ["this release", "version_1.tar.xz"])
def test_only_the_label_changes(tmp_path, pes, made_by):
    folder = tmp_path / "demonstrations"
    if made_by == "this release":
        filmed(folder, [0, 1])
    else:
        shutil.unpack_archive(ROOT / "tests" / "compatibility" / made_by, tmp_path)
    file = episode_paths(folder)[0]
    file.chmod(0o640)
    before, names, size = header(file), set(folder.iterdir()), file.stat().st_size
    for label, success in (("failure", False), ("unlabelled", None), ("success", True)):
        assert pes.json("relabel", file, "--label", label)["relabelled"] == [str(file)]
        assert header(file) == before | {"success": success}
        assert pes.json("info", folder)["damaged"] == []
        assert EPISODE.recognises(file)
    assert pes.json("relabel", file, "--label", "success")["relabelled"] == []
    assert (file.stat().st_mode & 0o777, set(folder.iterdir())) == (0o640, names)
    assert file.stat().st_size < size + 16384


def test_anchors_replays_a_reader_and_a_recorder_go_on(data, tmp_path):
    replays = make_replay(tmp_path / "replays", data)
    anchors = build_anchors([data], tmp_path / "anchors.json", count=8)
    reader, writer = open_dataset(data).episodes[0], DatasetWriter(data, make_setup())
    frames = reader.images.frames("front")
    first = next(frames)
    relabel(episode_paths(data), "failure")
    writer.add(make_episode(seed=9))
    assert np.array_equal([first, *frames], reader.images["front"])
    after = open_dataset(data)
    assert [*map(exclusion_reason, after.episodes)] == ["failed", "failed", "failed", None]
    assert len(pair_episodes(after, open_dataset(replays))) == 3
    check_anchors(anchors, after)


def test_a_label_that_changes_nothing_for_training_says_so(data, tmp_path):
    failed = episode_paths(make_replay(tmp_path / "replays", data, failures={0: "slipped"}))[0]
    (warning,) = relabel(failed, "success")["warnings"]
    assert "its replay failed" in warning


def test_a_merge_says_which_of_two_labels_it_kept(data, tmp_path, pes):
    copy = shutil.copytree(data, tmp_path / "copy")
    relabel(episode_paths(copy)[1], "failure")
    (warning,) = pes.json("merge", data, copy, "--out", tmp_path / "all")["warnings"]
    assert f"The label of {episode_paths(data)[1]} was kept" in warning


def test_one_mistake_relabels_nothing(data, pes):
    files = episode_paths(data)
    files[2].write_bytes(b"")
    before = contents(data)
    assert "Did you mean 'failure'" in pes.refused("relabel", files[0], "--label", "failed")
    assert "damaged" in pes.refused("relabel", *files, "--label", "failure")
    assert contents(data) == before


@pytest.mark.parametrize("meanwhile", ["set aside", "replaced", "interrupted"])
def test_a_relabel_never_undoes_what_happened_while_it_copied(data, monkeypatch, meanwhile):
    file, write, expected = episode_paths(data)[0], editing.write_success, {}

    def overtaken(copy, success):
        write(copy, success)
        if meanwhile == "set aside":
            editing.set_aside(file)
        elif meanwhile == "replaced":
            write_episode(make_episode(seed=9), file, force=True)
        expected.update(one for one in contents(data).items() if ".partial" not in str(one[0]))
        if meanwhile == "interrupted":
            raise KeyboardInterrupt

    monkeypatch.setattr(editing, "write_success", overtaken)
    with pytest.raises(KeyboardInterrupt if meanwhile == "interrupted" else InputError):
        relabel(file, "failure")
    assert contents(data) == expected


@pytest.mark.parametrize("seen", ["another", None])
def test_a_stale_list_hits_no_other_episode(data, seen):
    file = episode_paths(data)[0]
    (aside,) = editing.set_aside(episode_paths(data)[1])
    before, ids = contents(data), {file.name: seen, aside.name: seen}
    for edit, *arguments in ((relabel, file, "failure"), (remove, file), (bring_back, aside)):
        with pytest.raises(InputError, match="now holds another episode"):
            edit(*arguments, ids=ids)
    assert contents(data) == before


def test_the_printed_command_undoes_a_removal(data, pes):
    before = contents(data)
    _, text, _ = pes.run("remove", *episode_paths(data))
    report = pes.json(*text.partition("To undo: pes ")[2].split())
    assert (report["episodes"], report["warnings"], contents(data)) == (3, [], before)
    assert "has not been set aside" in pes.refused("bring-back", episode_paths(data)[0])


def test_bringing_back_overwrites_nothing(data, pes):
    file = episode_paths(data)[0]
    old, (aside,) = read_episode(file), editing.set_aside(file)
    write_episode(new := make_episode(seed=9), file)
    report = pes.json("bring-back", aside)
    assert report["brought_back"] == [str(data / "episode_000003.h5")]
    assert "had been taken" in report["warnings"][0]
    episodes = open_dataset(data).episodes
    assert (episodes[0].id, episodes[3].id) == (new.id, old.id)


def test_bringing_back_what_does_not_fit_warns(data):
    odd = replace(make_episode(), setup=make_setup(task="other"))
    aside = DatasetWriter(data, make_setup()).keep_aside(odd)
    (warning,) = bring_back(aside)["warnings"]
    assert "one set-up" in warning


def test_a_reader_is_not_told_of_damage_when_an_episode_was_set_aside(data):
    episode = open_dataset(data).episodes[0]
    remove(episode_paths(data)[0])
    with pytest.raises(InputError, match="is not there"):
        episode.images["front"]
