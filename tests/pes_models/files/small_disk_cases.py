"""Commands on a real tmpfs that is full or read-only. test_small_disk.py runs these."""

import errno
import json
import os
import re
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pes_models.dataset.episode_file import read_episode
from pes_models.dataset.folder import DatasetWriter, episode_paths, open_dataset
from pes_models.files.video import best_effort_video
from pes_models.runtime.inference import open_runtime
from pes_sim.tasks import TASKS
from tests.pes_models.rl.conftest import small  # noqa: F401
from tests.support.file_trees import files_in, hidden_in
from tests.support.spot_environments import SPOT
from tests.support.synthetic import make_episode, make_policy, make_setup, write_dataset

PAGE = 4096
FULL = os.strerror(errno.ENOSPC)
POLICY = Path(os.environ["PES_TEST_POLICY"])
TRAIN = ("train", POLICY.with_name("dataset"), "--anchors", POLICY.with_name("anchors.json"))


@pytest.fixture
def disk(tmp_path):
    (path := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "none", path], check=True)
    yield path
    subprocess.run(["umount", "--lazy", path], check=True)


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    """A dataset that compresses badly, so that its outputs span many pages."""
    random, episodes = np.random.default_rng(0), [make_episode(seed=n, steps=4) for n in range(3)]
    for episode in episodes:
        for frames in episode.images.values():
            frames[:] = random.integers(0, 256, frames.shape)
    return write_dataset(tmp_path_factory.mktemp("noisy") / "data", episodes)


def fill(disk, free_bytes=0):
    with (disk / "ballast").open("wb", buffering=0) as ballast:
        with suppress(OSError):
            while True:
                ballast.write(bytes(1 << 20))
        ballast.truncate(ballast.tell() - free_bytes // PAGE * PAGE)


def make_read_only(disk):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "remount,ro", "none", disk], check=True)


def the_one_error(message):
    *progress, error = message.splitlines()
    assert all(re.fullmatch(r".*: \d+/\d+|Step \d+: .*", line) for line in progress), message
    assert error.startswith("Error: Cannot write ")
    assert ".partial" not in error
    return error


@pytest.mark.parametrize(
    "command",
    [
        "export {data} --format robomimic --out out.hdf5",
        "export {data} --format lerobot --out out",
        "export {data} --format mcap --out out",
        "export {policy} --format onnx --out out.onnx",
        "info {data} --sheet out.png",
        "info {data} --only 0 --video out.mp4",
        "info {data} --only 0 --video out.mkv",
        "anchors {data} --count 4 --out out.json",
        "merge {data} {data} --out out",
        "stitch {policy} {policy} --slot 1 --out out",
        "calibrate board --out out.pdf",
    ],
)
def test_an_output_that_does_not_fit_gives_one_message_and_harms_nothing(
    pes, disk, noisy, monkeypatch, command
):
    monkeypatch.chdir(disk)
    arguments = [part.format(data=noisy, policy=POLICY) for part in command.split()]
    pes.json(*arguments)
    old = files_in(disk)
    size = sum(bytes_ for _, bytes_, _ in old.values())
    for free_bytes in {0, size // 2 // PAGE * PAGE, (size - 1) // PAGE * PAGE}:
        fill(disk, free_bytes)
        error = the_one_error(pes.refused(*arguments, "--force"))
        assert f"{arguments[-1]}: {FULL}" in error
        (disk / "ballast").unlink()
        assert (files_in(disk), hidden_in(disk)) == (old, [])


def test_an_episode_that_does_not_fit_can_be_kept_or_added_later(disk):
    writer, episode = DatasetWriter(disk / "data", make_setup()), make_episode()
    fill(disk, PAGE)
    with pytest.raises(OSError, match=f"Cannot write {disk}/data: {FULL}"):
        writer.add(episode)
    assert not files_in(writer.path)
    assert read_episode(writer.keep_aside(episode)).id == episode.id
    (disk / "ballast").unlink()
    writer.add(replace(episode, id="later"))
    assert [one.id for one in open_dataset(writer.path).episodes] == ["later"]


def test_a_relabel_that_does_not_fit_harms_nothing(pes, disk):
    (file,) = episode_paths(write_dataset(disk / "data", [make_episode()]))
    old, size = files_in(file.parent), file.stat().st_size
    for free_bytes in (0, size // 2, size + PAGE, size + 8 * PAGE):
        fill(disk, free_bytes)
        assert FULL in the_one_error(pes.refused("relabel", file, "--label", "failure"))
        (disk / "ballast").unlink()
        assert (files_in(file.parent), hidden_in(disk)) == (old, [])


@pytest.mark.parametrize("name", ["collect", "replay", "import"])
def test_the_episodes_made_before_the_disk_filled_are_kept(pes, disk, noisy, tmp_path, name):
    whole, source = tmp_path / "whole", tmp_path / "source"
    collect = ("collect", "--episodes", 2, "--cameras", "agentview", "--workers", 1)
    command = {
        "collect": collect,
        "replay": ("replay", source, "--cameras", "frontview", "--workers", 1),
        "import": ("import", source),
    }[name]
    if name != "collect":
        making = collect if name == "replay" else ("export", noisy, "--format", "robomimic")
        pes.json(*making, "--out", source)
    pes.json(*command, "--out", whole)
    *fitting, last = episode_paths(whole)
    old = files_in(out := write_dataset(disk / "out", [make_episode()]))
    written = [*fitting, *files_in(whole / "snapshots")]
    fill(disk, sum(file.stat().st_size + PAGE for file in written) + last.stat().st_size // 2)
    error = pes.refused(*command, "--out", out, "--force").splitlines()[-1]
    assert error.startswith(f"Error: Cannot write {out}: {FULL}")
    assert error.endswith(f"({len(fitting)}) are kept as {out}.kept.")
    kept, wanted = (open_dataset(path).episodes for path in (disk / "out.kept", whole))
    assert [one.source_id for one in kept] == [one.source_id for one in wanted[:-1]]
    assert name == "import" or kept[0].snapshot.is_sound()
    assert (files_in(out), hidden_in(disk)) == (old, [])


def test_a_score_survives_a_video_that_does_not_fit(pes, disk, tmp_path, monkeypatch):
    monkeypatch.setitem(TASKS, "lift", replace(TASKS["lift"], time_limit_s=0.2))
    policy = make_policy(tmp_path, make_setup(("frontview", "agentview"), task="lift"))
    fill(disk)
    options = ("--episodes", 2, "--workers", 1, "--video", disk / "film.mp4", "--json")
    status, out, err = pes.run("eval", policy, *options)
    report = json.loads(out)
    assert (status, report["outcomes"], report["video"]) == (2, [False, False], None)
    assert err.endswith(f"Error: {report['video_error']}\n")
    assert f"film.mp4: {FULL}" in report["video_error"]
    assert os.listdir(disk) == ["ballast"]


@pytest.mark.usefixtures("small")
def test_an_agents_returns_survive_a_video_that_does_not_fit(pes, disk, tmp_path):
    pes.json("rl", "train", "--task", SPOT, "--steps", 4, "--out", tmp_path / "agent")
    fill(disk)
    options = ("--episodes", 2, "--video", disk / "film.mp4", "--json")
    status, out, _ = pes.run("rl", "eval", tmp_path / "agent", *options)
    report = json.loads(out)
    assert (status, len(report["returns"]), report["video"]) == (2, 2, None)
    assert f"film.mp4: {FULL}" in report["video_error"]


def test_work_goes_on_when_the_disk_fills_amid_its_video(disk):
    fill(disk, PAGE)
    random, failures = np.random.default_rng(0), []
    with best_effort_video(disk / "film.mp4", 20, False, [], failures) as add:
        for _ in range(500):
            add(random.integers(0, 256, (256, 256, 3), np.uint8))
        assert failures
    (failure,) = failures
    assert f"Cannot write {disk}/film.mp4: {FULL}" in failure
    assert os.listdir(disk) == ["ballast"]


def test_a_trained_policy_that_does_not_fit_is_kept(pes, disk):
    fill(disk, 8 * PAGE)
    error = the_one_error(pes.refused(*TRAIN, "--steps", 2, "--out", disk / "policy"))
    assert pes.json("info", re.search(r"kept as (\S+):", error)[1])["kind"] == "policy"
    assert os.listdir(disk) == ["ballast"]


@pytest.mark.parametrize("spoil", [fill, make_read_only])
def test_a_cache_that_cannot_be_written_is_named(pes, disk, tmp_path, monkeypatch, spoil):
    monkeypatch.setenv("PES_CACHE", str(disk / "cache"))
    spoil(disk)
    for command in ((*TRAIN, "--steps", 2), ("collect", "--episodes", 1, "--workers", 1)):
        assert "PES_CACHE" in pes.refused(*command, "--out", tmp_path / "out").splitlines()[-1]
    assert not any(pes.json("cache", "--prune-days", 2)["bytes"].values())
    assert open_runtime(POLICY).setup.task == "reach"


@pytest.mark.parametrize("spoil", [fill, make_read_only])
def test_training_needs_no_checkpoint(pes, disk, tmp_path, monkeypatch, caplog, spoil):
    monkeypatch.setenv("PES_CACHE", str(disk / str(spoil.__name__)))
    monkeypatch.setattr("pes_models.train.steps.CHECKPOINT_PERIOD_S", 0)
    with_room = pes.json(*TRAIN, "--steps", 3, "--out", tmp_path / "first")
    spoil(disk)
    assert pes.json(*TRAIN, "--steps", 3, "--out", tmp_path / "second")["id"] == with_room["id"]
    assert caplog.text.count("without a new checkpoint") == 1


@pytest.mark.usefixtures("small")
def test_an_agent_is_trained_to_the_end_on_a_full_disk_and_kept(pes, disk, monkeypatch):
    monkeypatch.setattr("pes_models.rl.train.CHECKPOINT_PERIOD_S", 0)
    fill(disk)
    message = pes.refused("rl", "train", "--task", SPOT, "--steps", 12, "--out", disk / "agent")
    assert pes.json("info", re.search(r"kept as (\S+):", message)[1])["steps"] == 12


def test_a_mount_point_is_written_into(pes, disk):
    (disk / "lost+found").mkdir()
    for seed in (0, 1):
        report = pes.json(*TRAIN, "--steps", 2, "--seed", seed, "--out", disk, "--force")
        assert pes.json("info", disk)["id"] == report["id"]
    assert not hidden_in(disk.parent)


def test_work_is_kept_beside_a_file_that_is_a_mount_point(pes, disk, noisy, tmp_path):
    out = tmp_path / "out.png"
    for file in (out, disk / "file"):
        file.touch()
    subprocess.run(["mount", "--bind", disk / "file", out], check=True)
    assert f"kept as {tmp_path}/out.kept.png" in pes.refused(
        "info", noisy, "--sheet", out, "--force"
    )
    assert (tmp_path / "out.kept.png").stat().st_size
    subprocess.run(["umount", out], check=True)
