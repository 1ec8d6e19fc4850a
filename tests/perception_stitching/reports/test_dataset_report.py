"""What `pes info` tells and draws of a dataset, and how a damaged episode is met."""

import json
import re
import shlex
import shutil
from dataclasses import replace

import cv2
import h5py
import numpy as np
import pytest

from pes_models.anchors.anchor_set import build_anchors
from pes_models.dataset.episode import TrialLog, TrialSlot
from pes_models.dataset.episode_file import write_episode
from pes_models.dataset.folder import episode_paths, open_dataset
from tests.support.synthetic import (
    make_dataset,
    make_episode,
    make_replay,
    make_setup,
    write_dataset,
)


def spoil_images(file):
    with h5py.File(file, "r+") as content:
        content["images/0"][0] = 0


def test_rates_and_gaps_come_from_the_real_stamps(tmp_path, pes):
    stamps_s = np.array([0, 1, 2, 3, 8, 9, 10, 11]) * 0.05
    seen = {"image_stamps_s": np.stack([stamps_s, np.repeat(stamps_s[::2], 2)], axis=1)}
    path = write_dataset(tmp_path / "d", [replace(make_episode(), stamps_s=stamps_s, extras=seen)])
    report = pes.json("info", path)
    assert report["rate_hz"] == pytest.approx(7 / 0.55)
    assert report["camera_rates_hz"] == pytest.approx({"front": 7 / 0.55, "side": 3 / 0.5})
    assert [(gap["step"], gap["seconds"]) for gap in report["gaps"]] == [(4, pytest.approx(0.25))]
    assert "250 ms before step 4 of episode_000000.h5" in pes.run("info", path)[1]
    assert pes.json("info", make_replay(tmp_path / "waits on purpose", path))["gaps"] == []


def test_replay_error_leaves_out_the_failed_replays(tmp_path, pes):
    errors_m = {0: 0.001, 1: 0.002, 2: 0.004, 3: 0.5}
    source = make_dataset(tmp_path / "source")
    path = make_replay(tmp_path / "replay", source, errors_m=errors_m, failures={3: "slipped"})
    report = pes.json("info", path)
    assert (report["median_error_m"], report["max_error_m"]) == (0.002, 0.004)
    assert [row["outcome"] for row in report["files"]] == [*["success"] * 3, "failed replay"]
    assert "up to 4.0 mm off synthetic0000002" in pes.run("info", path, "--list")[1]


def test_every_damaged_episode_is_named_and_the_rest_are_described(tmp_path, pes):
    path = make_dataset(tmp_path / "mes démos", episodes=5)
    files = episode_paths(path)
    write_episode(make_episode(make_setup(rate_hz=10.0)), files[0], force=True)
    files[2].write_bytes(b"")
    spoil_images(files[3])
    status, out, message = pes.run("info", path, "--json")
    report = json.loads(out)
    assert (status, report["episodes"], report["steps"]) == (2, 2, 16)
    assert [one["file"] for one in report["damaged"]] == [str(files[at]) for at in (0, 2, 3)]
    advised = re.findall(r"`pes (remove [^`]+)`", message)[-1]
    assert pes.json(*shlex.split(advised))["episodes"] == 2
    assert pes.json("info", path)["removed"] == 3


@pytest.mark.parametrize("damage", [spoil_images, lambda file: file.write_bytes(b"cut")])
def test_training_stops_at_a_damaged_episode_and_says_how_to_go_on(tmp_path, pes, damage):
    path, anchors = make_dataset(tmp_path / "data"), tmp_path / "anchors.json"
    build_anchors([path], anchors, count=4)
    damage(file := episode_paths(path)[1])
    message = pes.refused("train", path, "--anchors", anchors, "--out", tmp_path / "policy")
    assert f"`pes remove {file}`" in message


def test_a_copied_episode_is_pointed_out(tmp_path, pes):
    path = make_dataset(tmp_path / "data", episodes=2)
    shutil.copy(path / "episode_000000.h5", path / "episode_000002.h5")
    write_episode(replace(make_episode(seed=1), id="other"), path / "episode_000003.h5")
    overridden, twice = pes.json("info", path)["warnings"]
    assert "episode_000000.h5 feeds nothing" in overridden
    assert "episode_000003.h5 repeats" in twice


def test_the_sheet_and_the_video_show_the_chosen_episodes(tmp_path, pes):
    path = make_dataset(tmp_path / "data", make_setup(size=84), episodes=3, steps=5)
    sheet, video = tmp_path / "sheet.png", tmp_path / "film.mp4"
    pes.json("info", path, "--sheet", sheet, "--video", video, "--only", "2")
    rows = [np.hstack(film) for film in open_dataset(path).episodes[2].images.values()]
    np.testing.assert_array_equal(cv2.imread(str(sheet))[24:, :, ::-1], np.vstack(rows))
    assert cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FRAME_COUNT) == 5
    assert "--force" in pes.refused("info", path, "--sheet", sheet)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--sheet a.jpg", ".png"),
        ("--sheet a.png --video a.gif", ".mp4"),
        ("--only 1", "--sheet or --video"),
        ("--sheet a.png --only 0-2", "no episode 2"),
        ("--sheet a.png --only 1-0", "Cannot read"),
    ],
)
def test_a_wrong_request_for_pictures_writes_nothing(tmp_path, monkeypatch, pes, options, cause):
    monkeypatch.chdir(tmp_path)
    path = make_dataset(tmp_path / "data", episodes=2)
    assert cause in pes.refused("info", path, *options.split())
    assert list(tmp_path.iterdir()) == [path]


def test_trials_are_tabled_by_policy_and_blind_slot(tmp_path, pes):
    first, blind, other = (
        TrialLog("a1", "first"),
        TrialLog("a1", "first", 2),
        TrialLog("b2", "second"),
    )
    cut_short = replace(first, not_counted="a camera's fault")
    trials = [(first, True), (blind, False), (first, False), (cut_short, False), (other, None)]
    episodes = [
        replace(make_episode(seed=seed), trial=trial, success=success)
        for seed, (trial, success) in enumerate(trials)
    ]
    path = write_dataset(tmp_path / "trials", episodes)
    report = pes.json("info", path)
    keys = ("policy", "blind_slot", "successes", "trials", "not_counted")
    assert [[row[key] for key in keys] for row in report["trials"]] == [
        ["first", None, 1, 2, {"a camera's fault": 1}],
        ["first", 2, 0, 1, {}],
        ["second", None, 0, 0, {"nobody judged it": 1}],
    ]
    assert (report["successes"], report["failures"]) == (1, 2)
    assert re.search(
        r"first +a1 +not recorded +front,side +- +1 of 2 \(50%\) +9% to 91% +1: a camera's fault",
        pes.run("info", path)[1],
    )


def test_trials_under_other_repairs_or_cameras_are_never_pooled(tmp_path, pes):
    seconds = [
        (TrialSlot("side", "side"), "as trained"),
        (TrialSlot("side+pan6", "side"), "not repaired"),
        (TrialSlot("side+pan9", "side"), "not repaired"),
        (TrialSlot("side+pan6", "side", restored=True), "restored view"),
        (TrialSlot("side+pan6", "side", "adapted"), "adapted"),
        (TrialSlot("side", "side", "stitched", restored=True), "stitched + restored view"),
    ]
    logs = [TrialLog("a1", "one", slots=(TrialSlot("front", "front"), one)) for one, _ in seconds]
    logs += [replace(logs[0], blind_slot=2), replace(logs[0], policy="renamed")]
    episodes = [replace(make_episode(seed=seed), trial=log) for seed, log in enumerate(logs)]
    rows = pes.json("info", write_dataset(tmp_path / "trials", episodes))["trials"]
    expected = [(one.camera, repair) for one, repair in seconds] + [("side", "blind control")]
    assert [(row["cameras"][1], row["repair"]) for row in rows] == expected
    assert [one["file"] for one in rows[0]["outcomes"]] == [
        "episode_000000.h5",
        "episode_000007.h5",
    ]


def test_a_policys_method_and_preset_are_shown(tiny_policy, pes):
    assert "method: pes\npreset: default\n" in pes.run("info", tiny_policy)[1]


def test_git_lfs_pointers_are_called_that(tiny_policy, tmp_path, pes):
    policy = shutil.copytree(tiny_policy, tmp_path / "policy")
    for file in (policy / "decoder.safetensors", *episode_paths(make_dataset(tmp_path / "data"))):
        file.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")
    for folder in (policy, tmp_path / "data"):
        message = pes.refused("info", folder)
        assert "Git LFS pointer" in message
        assert "pes remove" not in message
