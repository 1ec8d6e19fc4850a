"""What an import keeps of a bag's cameras beside the small images."""

import numpy as np

from pes_calibration.intrinsics import intrinsics_from
from pes_calibration.restore.stored_snapshot import stored_snapshot
from pes_ros.nodes.base.messages import camera_info_message, depth_message
from tests.support.bag_recordings import FRONT, START_S, Sent, frame, in_order, write_rig
from tests.support.graph.rigs import STAND_IN
from tests.support.synthetic import write_dataset

MATRIX = np.array([[50, 0, 23.5], [0, 50, 15.5], [0, 0, 1.0]])


def with_lens_and_depth(sent, shape=(32, 48)):
    """Of the front camera. The depth tells its frame's number: 600 + that in millimetres."""
    more = [Sent("/front/camera_info", START_S, camera_info_message(MATRIX, 32, 48))]
    for number in range(20):
        stamp_s, depth_mm = START_S + number / 20, np.full(shape, 600 + number, np.uint16)
        more.append(Sent("/front/depth", stamp_s, depth_message(depth_mm, stamp_s, "front")))
    return in_order([*sent, *more])


def depth_rig(folder):
    front, side = STAND_IN["cameras"]
    return write_rig(folder, cameras=[front | {"depth_topic": "front/depth"}, side])


def test_a_camera_with_a_lens_gives_a_snapshot_of_the_first_step(load, sent, tmp_path):
    episode, notes = load(with_lens_and_depth(sent), depth_rig(tmp_path))
    assert not notes
    ((name, camera),) = stored_snapshot(write_dataset(tmp_path / "out", [episode])).cameras.items()
    number = round((episode.stamps_s[0] - START_S) * 20)
    assert (name, camera.depth_mm[0, 0]) == ("front", 600 + number)
    assert np.array_equal(camera.color, frame(FRONT, number))
    front, side = episode.full_frames.values()
    assert np.array_equal(intrinsics_from(front.lens, "lens").matrix, MATRIX)
    assert (side.lens, side.width, side.height, len(list(side))) == (None, 48, 32, len(episode))


def test_depth_that_is_not_aligned_is_left_out_with_a_note(load, sent, tmp_path):
    episode, notes = load(with_lens_and_depth(sent, (24, 32)), depth_rig(tmp_path))
    assert "the depth on 'front/depth' is left out" in notes
    assert sorted(episode.snapshot.files) == [
        "front/camera.yaml",
        "front/color.png",
        "snapshot.json",
    ]


def test_full_frames_can_be_declined_and_never_cost_the_episode(load, sent, plain, monkeypatch):
    assert (plain.snapshot, len(plain.full_frames)) == (None, 2)
    assert not load(sent, full_frames=False)[0].full_frames
    monkeypatch.setattr("pes_models.dataset.full_frames.MAX_EPISODE_BYTES", 1_000_000)
    episode, notes = load(sent)
    assert (len(episode), episode.full_frames) == (len(plain), {})
    assert "too long to keep its full frames" in notes
