import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest

from pes_models.anchors.anchor_set import build_anchors
from pes_models.config.manifest import read_manifest, read_views
from pes_models.dataset.episode_file import read_episode, write_episode
from pes_models.dataset.folder import episode_paths, open_dataset
from pes_models.dataset.full_frames import FrameCompressor
from pes_models.dataset.reframing import reframed
from pes_models.robot.preprocess import Camera
from pes_ros.sessions.slots import framed_for, slot_cameras
from tests.support.exchange import known
from tests.support.exchange.files import DELTA, imported, write_demos
from tests.support.full_views import filmed, filmed_episode, filmed_replays, whole_frames
from tests.support.graph.rigs import STAND_IN, make_rig
from tests.support.synthetic import write_dataset

pytestmark = pytest.mark.slow

# What JPEG costs on these saturated tiles. A crop that is two pixels off costs more.
JPEG_LEVELS = 4
CROP = (40, 20, 80, 80)
CROPPED = Camera("side", 40, CROP)


def levels_off(images, camera):
    exact = np.stack([*map(camera.prepare, whole_frames(camera.name, 6))])
    return np.abs(images.astype(int) - exact).mean()


def test_frames_come_back_in_order_and_a_repeated_one_takes_no_room(tmp_path):
    first, second = whole_frames("side", 6)[::5]
    compressor, shown = FrameCompressor([Camera("side", 32)]), [first] * 4 + [second] * 2
    for frame in shown:
        compressor.add({"side": frame})
    write_episode(replace(filmed_episode(0), full_frames=compressor.finished()), tmp_path / "a.h5")
    write_episode(read_episode(tmp_path / "a.h5"), tmp_path / "b.h5")
    (frames,) = read_episode(tmp_path / "b.h5").full_frames.values()
    assert [bool(jpeg) for jpeg in frames.jpegs] == [True, False, False, False, True, False]
    spots = [frame[60, [60, 85]].astype(int) for frame in frames]
    assert np.abs(spots - np.array([frame[60, [60, 85]] for frame in shown])).max() < 20


def test_what_adds_nothing_changes_size_or_does_not_fit_is_not_kept():
    cameras = [Camera(name, 32) for name in ("small", "changing", "steady")]
    roomy, tight = FrameCompressor(cameras), FrameCompressor(cameras, room_bytes=200_000)
    for step in range(200):
        sides = {"small": 32, "changing": 48 + (step > 3), "steady": 48}
        random = np.random.default_rng(step)
        frames = {name: random.integers(0, 256, (n, n, 3), np.uint8) for name, n in sides.items()}
        bound = roomy.most_bytes
        roomy.add(frames)
        tight.add(frames)
    (kept,) = roomy.finished().values()
    assert 200_000 < sum(map(len, kept.jpegs)) <= bound
    assert (tight.overflowed, tight.finished(), roomy.overflowed) == (True, {}, False)


@pytest.mark.parametrize("array", ["jpeg", "sizes"])
def test_damaged_frames_are_found(pes, tmp_path, array):
    dataset = filmed(tmp_path / "demos", [10, 11])
    with h5py.File(episode_paths(dataset)[1], "r+") as file:
        file[f"full_frames/1/{array}"][-3] ^= 1
    status, _, message = pes.run("info", dataset)
    assert status == 2
    assert "episode_000001.h5 is damaged" in message
    pes.refused("export", dataset, "--format", "robomimic", "--size", 40, "--out", tmp_path / "x")


def test_another_framing_is_what_the_camera_would_have_given(tmp_path):
    dataset = open_dataset(filmed(tmp_path / "demos", [0]))
    assert reframed(dataset, dataset.setup.cameras) is dataset
    for camera in (CROPPED, CROPPED, replace(CROPPED, crop=(0, 0, 80, 80)), Camera("side", 96)):
        (episode,) = reframed(dataset, [camera]).episodes
        episode.validate()
        assert levels_off(episode.images["side"], camera) < JPEG_LEVELS
        assert levels_off(episode.images["front"], dataset.setup.cameras[0]) == 0
    (episode,) = reframed(dataset, [replace(CROPPED, crop=(42, 20, 80, 80))]).episodes
    assert levels_off(episode.images["side"], CROPPED) > JPEG_LEVELS


def test_an_export_has_any_size_and_small_frames_give_only_smaller_ones(pes, tmp_path):
    def export(dataset, *options, run=pes.json):
        return run("export", dataset, "--format", "robomimic", "--out", out, "--force", *options)

    out, full = tmp_path / "out.hdf5", filmed(tmp_path / "full", [0])
    export(full, "--size", 100)
    _, (episode,) = imported(pes, out)
    assert levels_off(episode.images["side"], Camera("side", 100)) < JPEG_LEVELS
    assert "does not fit its 160x120" in export(full, "--crop", "90,0,80,80", run=pes.refused)
    assert "Cannot read --crop" in export(full, "--crop", "side=1,2,3", run=pes.refused)
    assert "is no crop" in export(full, "--crop", "1,2,0,3", run=pes.refused)
    assert "front, side" in export(full, "--crop", "top=1,2,3,4", run=pes.refused)
    mixed = write_dataset(tmp_path / "mixed", [filmed_episode(0), filmed_episode(1, full=False)])
    for options in (("--size", 33), ("--crop", "0,0,64,64")):
        refusal = export(mixed, *options, run=pes.refused)
        assert (
            "only 32-pixel images of camera 'front' in 1 episodes, such as episode_000001"
            in refusal
        )
    export(mixed, "--size", 16)
    for episode in imported(pes, out)[1]:
        assert levels_off(episode.images["side"], Camera("side", 16)) < JPEG_LEVELS


def test_an_import_keeps_larger_frames_unless_told_not_to(pes, tmp_path):
    file = write_demos(tmp_path / "demos.hdf5")
    _, episodes = imported(pes, file, *DELTA, "--size", 16)
    for name in known.CAMERAS:
        frames = np.stack(list(episodes[1].full_frames[name]))
        assert np.median(np.abs(frames.astype(int) - known.frames(1, name))) <= 2
    assert not imported(pes, file, *DELTA, "--size", 16, "--no-full-frames")[1][0].full_frames


def test_every_later_step_follows_the_crop_that_training_chose(pes, tmp_path):
    def made(name, *command):
        pes.json(*command, "--out", tmp_path / name)
        return tmp_path / name

    demos, anchors = filmed(tmp_path / "demos", range(3)), tmp_path / "anchors.json"
    replays = filmed_replays(tmp_path / "replays", range(3))
    build_anchors([demos], anchors, count=8)
    training = ("--anchors", anchors, "--steps", 2, "--size", 40, "--crop")
    policy = made("policy", "train", demos, *training, "side=40,20,80,80")
    assert read_manifest(policy).setup.cameras == (Camera("front", 40), CROPPED)
    seen = read_views(policy)[1].home_background
    assert (
        np.abs(seen.astype(int) - CROPPED.prepare(whole_frames("side", 1)[0])).mean() < JPEG_LEVELS
    )
    assert pes.json("check", policy, demos)["episodes"]
    assert [one["fault"] for one in pes.json("monitor", policy, demos)["cameras"]] == [None] * 2

    donor = made("donor", "train", replays, *training, "new=40,20,80,80")
    stitched = made("stitched", "stitch", policy, donor, "--slot", 2)
    adapted = made("adapted", "adapt", policy, demos, replays, "--slot", 2)
    cameras = [STAND_IN["cameras"][0], STAND_IN["cameras"][1] | {"name": "new"}]
    rig = make_rig(
        cameras=[one | {"width": 160, "height": 120} for one in cameras],
        actions={"position_scale_m": 0.05, "rotation_scale_rad": 0.5, "reference": "measured"},
    )
    for repaired in (stitched, adapted):
        setup = read_manifest(repaired).setup
        assert setup.cameras[1] == replace(CROPPED, name="new")
        assert pes.json("check", repaired, replays)["episodes"]
        assert slot_cameras(setup, framed_for(repaired, rig)) == ["front", "new"]
    recropped = rig.changed(cameras=[one.changed(crop=(0, 0, 64, 64)) for one in rig.cameras])
    assert framed_for(adapted, recropped) == recropped

    shutil.rmtree(replays)
    small = filmed_replays(replays, range(3), full=False)
    assert "only 32-pixel images" in pes.refused("check", adapted, small)
