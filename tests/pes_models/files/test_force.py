"""What `--force` replaces, and what it never does."""

import shutil
import tarfile
from dataclasses import replace

import pytest

from perception_stitching import export, merge
from pes_models.dataset.folder import episode_paths, open_dataset
from pes_models.errors import InputError
from tests.support.file_trees import files_in, hidden_in, note
from tests.support.paths import ROOT
from tests.support.synthetic import make_dataset, make_episode, write_dataset

pytestmark = pytest.mark.slow


def refused_unchanged(pes, folder, *arguments):
    before = files_in(folder)
    message = pes.refused(*arguments, "--force")
    assert files_in(folder) == before
    return message


def test_notes_and_trials_in_a_policy_survive_its_replacement(tiny_policy, tmp_path, pes):
    out = shutil.copytree(tiny_policy, tmp_path / "policy")
    make_dataset(out / "trials", episodes=1)
    (out / "latest").symlink_to("trials")
    mine = {path: one for path, one in files_in(out).items() if path.parent != out}
    note(out / "notes.md")
    report = pes.json("stitch", tiny_policy, tiny_policy, "--slot", 2, "--out", out, "--force")
    assert pes.json("info", out)["id"] == report["id"] != pes.json("info", tiny_policy)["id"]
    assert mine.items() <= files_in(out).items()
    assert ((out / "notes.md").read_text(), (out / "latest").is_symlink()) == ("mine", True)


@pytest.mark.parametrize(("format", "deep"), [("lerobot", "meta"), ("mcap", "episode_000000")])
def test_a_smaller_export_keeps_notes_and_none_of_the_old(data, more, tmp_path, pes, format, deep):
    out, fresh = tmp_path / "out", tmp_path / "fresh"
    export(data, out, format=format)
    export(more, fresh, format=format)
    for folder in (out, fresh):
        note(folder / "README.md")
        note(folder / deep / "notes.txt")
    pes.json("export", more, "--format", format, "--out", out, "--force")
    found, wanted = ({one.relative_to(top) for one in top.rglob("*")} for top in (out, fresh))
    assert found == wanted


def test_a_folder_with_a_stray_episode_is_no_dataset(data, more, tmp_path, pes):
    shutil.copy(episode_paths(data)[0], note(tmp_path / "thesis" / "chapter.tex").parent)
    command = ("merge", data, more, "--out", tmp_path / "thesis")
    assert "chapter.tex" in refused_unchanged(pes, tmp_path, *command)


def test_a_dataset_with_large_headers_or_from_version_1_is_replaced(data, more, tmp_path):
    with tarfile.open(ROOT / "tests/compatibility/version_1.tar.xz") as archive:
        archive.extractall(tmp_path / "old", filter="data")
    large = write_dataset(tmp_path / "large", [replace(make_episode(), scene={"xml": "x" * 10**6})])
    for out in (large, next((tmp_path / "old").rglob("episode_000000.h5")).parent):
        assert merge([data, more], out, force=True)["episodes"] == len(episode_paths(out)) == 3


@pytest.mark.parametrize("inside", [".", "removed"])
def test_removed_episodes_are_never_replaced(data, more, tmp_path, pes, inside):
    out = make_dataset(tmp_path / "out", seed=2)
    pes.json("remove", episode_paths(out)[0])
    command = ("merge", data, more, "--out", out / inside)
    assert "other contents" in refused_unchanged(pes, tmp_path, *command)


@pytest.mark.parametrize(
    "command",
    ["anchors --count 4", "export --format robomimic", "export --format mcap"],
)
def test_a_file_of_another_kind_is_never_replaced(data, more, tmp_path, pes, command):
    name, *options = command.split()
    settings = note(tmp_path / "settings.json", '{"lr": 0.1}')
    results = note(tmp_path / "results.json", '{"format_version": 1, "run": {"frames": 9}}')
    for out in (episode_paths(data)[1], episode_paths(more)[0], settings, results):
        assert str(out) in refused_unchanged(pes, tmp_path, name, data, *options, "--out", out)


@pytest.mark.parametrize(
    "command",
    [
        "anchors {data} --count 4 --out {data}/anchors.json",
        "export {data} --format robomimic --out {data}/export.hdf5",
        "export {policy} --format onnx --out {data}/policy.onnx",
        "info {data} --sheet {data}/sheet.png",
        "info {data} --video {data}/film.mp4",
        "info {data} --video {data}/film.mkv",
        "calibrate board --out {data}/board.pdf",
        "calibrate board --out {data}/board.svg",
    ],
)
def test_an_earlier_output_is_replaced_with_force_only(data, tiny_policy, pes, command):
    arguments = [part.format(data=data, policy=tiny_policy) for part in command.split()]
    pes.json(*arguments)
    before = files_in(data)
    assert "--force" in pes.refused(*arguments)
    pes.json(*arguments, "--force")
    assert [str(path) for path, _ in files_in(data).items() - before.items()] == arguments[-1:]


@pytest.mark.parametrize("existed", [False, True])
def test_what_appears_during_the_work_stays_and_so_does_the_work(data, more, tmp_path, existed):
    out, theirs = tmp_path / "out", make_dataset(tmp_path / "theirs", seed=2)
    if existed:
        make_dataset(out, episodes=1, seed=3)

    def intrude(stage, done, total):
        shutil.copytree(theirs, out, dirs_exist_ok=True)

    with pytest.raises(InputError, match=f"in the meantime.*kept as {out}.kept"):
        merge([data, more], out, force=True, progress=intrude)
    assert [len(open_dataset(tmp_path / one).episodes) for one in ("out", "out.kept")] == [4, 3]
    assert not hidden_in(tmp_path)


def test_the_old_output_may_be_moved_away_during_the_work(data, more, tmp_path):
    out = make_dataset(tmp_path / "out", seed=2)

    def back_up(stage, done, total):
        if (stage, done) == ("Copying", 1):
            out.rename(tmp_path / "old")

    merge([data, more], out, force=True, progress=back_up)
    assert [len(open_dataset(tmp_path / one).episodes) for one in ("old", "out")] == [4, 3]


@pytest.mark.parametrize("dangling", [False, True])
@pytest.mark.parametrize("format", ["robomimic", "lerobot"])
def test_a_link_stays_and_its_target_is_written(data, more, tmp_path, pes, format, dangling):
    (tmp_path / "disk").mkdir()
    link, target = tmp_path / "link", tmp_path / "disk" / "target"
    link.symlink_to(target)
    if not dangling:
        export(more, target, format=format)
    pes.json("export", data, "--format", format, "--out", link, "--force")
    assert link.is_symlink()
    assert pes.json("import", target, "--out", tmp_path / "back")["episodes"] == 2


@pytest.mark.parametrize("leads_to", ["unmounted/disk", "link"])
@pytest.mark.parametrize("out", ["link", "link/out"])
def test_a_link_that_leads_nowhere_is_named(data, more, tmp_path, pes, leads_to, out):
    (tmp_path / "link").symlink_to(leads_to)
    command = ("merge", data, more, "--out", tmp_path / out)
    assert f"is a link to {leads_to}" in refused_unchanged(pes, tmp_path, *command)


def test_links_among_episodes_cost_no_episode(data, more, tmp_path, pes):
    (chosen := tmp_path / "chosen").mkdir()
    (chosen / "episode_000000.h5").symlink_to(episode_paths(data)[1])
    assert "destroy" in refused_unchanged(pes, tmp_path, "merge", chosen, more, "--out", data)
    assert "is a link" in refused_unchanged(pes, tmp_path, "merge", data, more, "--out", chosen)


def test_an_output_may_not_hold_an_input(data, more, tmp_path, pes):
    (tmp_path / "alias").symlink_to(data)
    for out in (tmp_path / "alias", more / ".." / "data", tmp_path):
        assert "destroy" in refused_unchanged(pes, tmp_path, "merge", data, more, "--out", out)
