"""Blank cameras, depth, other units, Git LFS pointers and awkward names, in each format."""

import json

import av
import cv2
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pes_calibration.intrinsics import read_intrinsics
from pes_models.errors import InputError
from pes_models.exchange.depth import named_as_depth
from tests.pes_models.exchange.test_lerobot import FRONT, SIDE, VIDEO, edit_cell, edit_info
from tests.support.exchange import known
from tests.support.exchange.files import (
    DELTA,
    LEROBOT,
    assert_known,
    imported,
    known_demo,
    refusal,
    write_demos,
)

pytestmark = pytest.mark.slow

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{64 * 'a'}\nsize 12345\n"
SHAPE = (known.STEPS, known.HEIGHT, known.WIDTH, 3)
RANDOM = np.random.default_rng(0)
DEPTH_M = np.broadcast_to(RANDOM.uniform(0.4, 1.2, (*SHAPE[:3], 1)), SHAPE)
SIDE_IMAGE, FINGERS = "obs/side_image", "obs/robot0_gripper_qpos"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "demos.hdf5"


def features(root):
    return json.loads((root / "meta/info.json").read_text())["features"]


@pytest.mark.parametrize(
    ("frames", "named"),
    [
        (np.zeros(SHAPE, np.uint8), "is black"),
        (RANDOM.integers(6, 26, SHAPE, np.uint8), "is black"),
        (known.frames(0, "side") * (np.arange(6) < 3)[:, None, None, None], "is black"),
        (np.full(SHAPE, (0, 135, 0), np.uint8), "shows only one colour"),
        (known.frames(0, "side")[[0] * known.STEPS], "never changes"),
    ],
)
def test_a_camera_that_shows_nothing_is_named(pes, file, frames, named):
    (note,) = imported(pes, write_demos(file, **{SIDE_IMAGE: frames}), *DELTA)[0]["notes"]
    assert f"Camera 'side' {named} in 3 of 3 episodes" in note


def test_a_dim_or_grey_camera_is_a_camera(pes, file):
    grey = known.frames(0, "side")[..., :1].repeat(3, axis=-1) // 2
    report, episodes = imported(pes, write_demos(file, **{SIDE_IMAGE: grey / 255}), *DELTA)
    assert (report["notes"], episodes[0].images["side"].max()) == ([], grey.max())


@pytest.mark.parametrize(
    "depth", [DEPTH_M, (1000 * DEPTH_M).astype(np.uint16), 10 * DEPTH_M.transpose(0, 3, 1, 2)]
)
def test_depth_in_three_channels_is_not_taken_for_colour(pes, file, depth):
    assert "depth and not colour" in refusal(pes, write_demos(file, **{SIDE_IMAGE: depth}), *DELTA)


def test_a_stream_named_as_depth_is_left_out(pes, file):
    write_demos(file, **{"obs/a_depth": known.frames(0, "side"), "obs/b_depth": DEPTH_M[..., :1]})
    report, _ = imported(pes, file, *DELTA)
    assert (report["cameras"], "'obs/a_depth'" in report["notes"][0]) == (["front", "side"], True)
    assert "is depth" in refusal(pes, file, *DELTA, "--cameras", "front,b_depth")
    assert all(map(named_as_depth, ["aligned_depth_to_color", "wristDepth", "images.depth1"]))
    assert not any(map(named_as_depth, ["depth_camera_rgb", "depthai", "front"]))


@pytest.mark.parametrize(
    "declared",
    [
        {"info": {"is_depth_map": True}},
        {"info": {"video.is_depth_map": True}},
        {"shape": [9, 9, 1]},
    ],
)
def test_a_feature_that_lerobot_declares_as_depth_is_no_camera(pes, samples, declared):
    root = samples / "lerobot_v21"
    edit_info(root, features=features(root) | {FRONT: features(root)[FRONT] | declared})
    assert imported(pes, root, *LEROBOT)[0]["cameras"] == ["side"]
    assert "is depth" in refusal(pes, root, *LEROBOT, "--cameras", "front")


def test_deep_grey_pictures_and_videos_are_not_taken_for_colour(pes, samples):
    root, depth_mm = samples / "lerobot_v21", (1000 * DEPTH_M[0, ..., 0]).astype(np.uint16)
    edit_cell(root, SIDE, {"bytes": cv2.imencode(".png", depth_mm)[1].tobytes()})
    with av.open(str(root / VIDEO), "w") as container:
        stream = container.add_stream("png", known.RATE_HZ)
        stream.height, stream.width, stream.pix_fmt = *depth_mm.shape, "gray16be"
        for frame in (av.VideoFrame.from_ndarray(depth_mm, "gray16le"), None):
            container.mux(stream.encode(frame))
    for camera in known.CAMERAS:
        (fault,) = imported(pes, root, *LEROBOT, "--cameras", camera)[0]["skipped"]
        assert "depth and not colour" in fault["problem"]


@pytest.mark.parametrize(
    ("changes", "kind"),
    [
        ({FINGERS: 15 * known.WIDTH_M}, "delta"),
        ({FINGERS: -10 * known.WIDTH_M}, "delta"),
        ({"actions": known.LABELS * np.r_[[50] * 3, [0.5] * 3, 1]}, "metric"),
    ],
)
def test_other_units_are_refused(pes, file, changes, kind):
    options = ("--actions", kind, "--action-scale", "0.05,0.5", "--gripper", "-1,1")
    assert "not in metres" in refusal(pes, write_demos(file, **changes), *options)


@pytest.mark.parametrize("key", [FINGERS, "obs/robot0_eef_pos"])
def test_one_episode_in_millimetres_is_left_out(pes, file, key):
    demos = {f"demo_{index}": known_demo(index) for index in range(3)}
    demos["demo_1"][key] = 1000 * demos["demo_1"][key]
    report, _ = imported(pes, write_demos(file, demos), *DELTA)
    (fault,) = report["skipped"]
    assert (fault["episode"], "not metres" in fault["problem"]) == ("demo_1", True)


@pytest.mark.parametrize("version", ["v21", "v3"])
@pytest.mark.parametrize("files", ["data/**/*.parquet", "**/*.mp4", "meta/**/*.*"])
def test_lfs_pointers_in_a_lerobot_dataset_are_called_that(pes, samples, version, files):
    for path in (samples / f"lerobot_{version}").glob(files):
        path.write_text(POINTER)
    assert "git lfs pull" in refusal(pes, samples / f"lerobot_{version}", *LEROBOT)


def test_lfs_pointers_in_place_of_other_files_are_called_that(pes, tmp_path):
    for name in ("demos.hdf5", "anchors.json", "board.png", "lens.tar.gz", "rig.yaml"):
        (tmp_path / name).write_text(POINTER)
    for command in (
        ("import", tmp_path / "demos.hdf5", "--out", tmp_path / "out"),
        ("info", tmp_path / "anchors.json"),
        ("calibrate", "intrinsics", tmp_path, "--out", tmp_path / "out"),
        ("doctor", tmp_path / "rig.yaml"),
    ):
        assert "Git LFS pointer" in "".join(pes.run(*command)[1:])
    with pytest.raises(InputError, match="Git LFS pointer"):
        read_intrinsics(tmp_path / "lens.tar.gz")


@pytest.mark.parametrize("names", [("перед", "сбоку"), ("action", "pose"), ("Cam", "cam")])
def test_cameras_keep_their_names_and_their_pictures(pes, file, names):
    _, plain = imported(pes, write_demos(file), *DELTA)
    with h5py.File(renamed := write_demos(file.with_name("renamed.hdf5")), "r+") as opened:
        for demo in opened["data"].values():
            for old, new in zip(known.CAMERAS, names, strict=True):
                demo.move(f"obs/{old}_image", f"obs/{new}_image")
    episode = imported(pes, renamed, *DELTA)[1][0]
    for old, new in zip(known.CAMERAS, names, strict=True):
        assert np.array_equal(episode.images[new], plain[0].images[old])


def test_two_features_with_one_short_name_are_two_cameras(pes, samples):
    root = samples / "lerobot_v21"
    edit_info(root, features=features(root) | {"observation.side": features(root)[SIDE]})
    for path in root.glob("data/*/*.parquet"):
        table = pq.read_table(path)
        pq.write_table(table.append_column("observation.side", table[SIDE]), path)
    assert imported(pes, root, *LEROBOT)[0]["cameras"] == ["front", "side", "observation.side"]


@pytest.mark.parametrize("rows_a_group", [1, 4, 100])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_a_shared_table_may_have_any_groups_and_order(pes, samples, rows_a_group, order):
    (path,) = (samples / "lerobot_v3").glob("data/*/*.parquet")
    parts = [pq.read_table(path).slice(known.STEPS * index, known.STEPS) for index in order]
    pq.write_table(pa.concat_tables(parts), path, row_group_size=rows_a_group)
    _, episodes = imported(pes, samples / "lerobot_v3", *LEROBOT)
    assert len(episodes) == known.EPISODES
    for index, episode in enumerate(episodes):
        assert_known(episode, index, video=["front"])


def test_a_shared_file_is_opened_once_however_many_episodes_it_holds(pes, tmp_path, monkeypatch):
    from perception_stitching.speed.lerobot_sample import write_sample

    write_sample(tmp_path / "sample", episodes=8, steps=4)
    opened = []

    def counted(open_file):
        return lambda *given, **named: opened.append(given[0]) or open_file(*given, **named)

    monkeypatch.setattr(av, "open", counted(av.open))
    monkeypatch.setattr(pq, "ParquetFile", counted(pq.ParquetFile))
    report, episodes = imported(pes, tmp_path / "sample", "--actions", "metric")
    assert (report["episodes"], len(opened)) == (8, 4)
    assert np.array_equal(episodes[0].images["front"], episodes[7].images["front"])
