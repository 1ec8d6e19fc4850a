"""A restoration is used only while its cameras are where it has them."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.restore.location import Location
from pes_calibration.restore.restoration import Restoration
from pes_calibration.restore.snapshot import CameraSnapshot, Snapshot
from pes_models.robot.geometry import Pose
from pes_ros.control.commands import Instant
from pes_ros.observation.restored import RestoredCameras
from pes_ros.observation.rgbd import Pair
from pes_ros.rig.loading import load_rig
from pes_ros.sessions.restoring.fit import fit_to_policy, view_at_relocation
from pes_ros.sessions.restoring.place_watch import PlaceWatch
from pes_ros.sessions.restoring.watch import RestoredWatch
from tests.support.graph.rigs import make_rig
from tests.support.stand_ins.sensor_feed import image

LENS = Intrinsics(160, 120, np.array([[100, 0, 79.5], [0, 100, 59.5], [0, 0, 1]]), np.zeros(5))
TILES = np.random.default_rng(0).integers(0, 256, (8, 16, 3), np.uint8)
WALL = cv2.resize(TILES, (240, 120), interpolation=cv2.INTER_NEAREST)
WALL_MM = np.full((120, 160), 1000, np.uint16)
DEPTH = SimpleNamespace(
    encoding="16UC1", is_bigendian=False, data=WALL_MM.tobytes(), height=120, width=160, step=320
)
RIG = make_rig(cameras=[{"name": one, "topic": f"{one}/color/image_raw"} for one in ("a", "b")])
A, B = RIG.cameras


def wall(cm):
    """What a camera sees from so far to the right."""
    return WALL[:, cm : cm + 160].copy()


def restoration(old=None, new=None):
    """Camera a has gone 40 cm to the right. Camera b has been put in its old place, and helps."""
    pose = np.eye(4)
    pose[0, 3] = 0.4
    before, after, helper = (
        CameraSnapshot(wall(cm) if color is None else color, WALL_MM, LENS)
        for color, cm in ((old, 0), (new, 40), (None, 0))
    )
    location = Location("depth", pose, old_from_others={"b": np.eye(4)})
    snapshots = Snapshot({"a": before}), Snapshot({"a": after, "b": helper})
    return Restoration(*snapshots, {"a": "a"}, {"a": location})


def view(color):
    return view_at_relocation(restoration(new=color), A)


def bare(level):
    return np.full((120, 160, 3), level, np.uint8)


def live(color, index):
    """The numbered frame of a camera with noise."""
    noise = np.random.default_rng(index).integers(0, 2, color.shape, np.uint8)
    return Pair(index / 30, image(cv2.add(color, noise)), DEPTH)


def restored_after(trained, relocated, now):
    watch = RestoredWatch(["a"], [view(trained).summary])
    watch.expect({"a": view(relocated)})
    for _ in range(6):
        watch.look({"a": A.input.prepare(now)}, Pose(), 0.0)
    return watch.restored, bool(watch.faults)


@pytest.mark.parametrize(("any_look", "causes"), [(False, ["dark"]), (True, [])])
def test_a_restored_camera_may_change_its_look_as_far_as_its_slot_survives(any_look, causes):
    watch = RestoredWatch(["a"], [view(wall(0)).summary], any_look=[any_look])
    watch.expect({"a": view_at_relocation(restoration(), A, watch.trained["a"])})

    def after(color):
        for _ in range(6):
            watch.look({"a": A.input.prepare(color // 2)}, Pose(), 0.0)
        return [fault.cause for fault in watch.faults]

    assert after(wall(40)) == causes
    assert after(wall(47))


def test_a_camera_that_is_put_back_from_a_place_without_edges_is_no_longer_restored():
    assert restored_after(wall(0), bare(120), now=bare(120)) == (("a",), False)
    assert restored_after(wall(0), bare(120), now=wall(0)) == ((), False)


def test_a_trained_view_without_edges_never_excuses_a_second_move():
    assert restored_after(bare(120), wall(40), now=bare(120)) == (("a",), True)


def test_a_policy_whose_view_has_no_edges_does_not_take_up_another_views_restoration():
    for level, fits in ((120, True), (None, False)):
        stored = restoration(old=level and bare(level))
        trained = {"a": view(bare(120))}
        assert bool(fit_to_policy(stored, RIG, trained, chosen=False)) == fits


@pytest.mark.parametrize("first", [wall(20), bare(120)])
def test_a_camera_that_starts_elsewhere_is_doubted_from_its_first_frame(first):
    watch = PlaceWatch(restoration(), A, RIG)
    watch.look(live(first, 0), due=False)
    assert watch.seems_moved


def test_a_camera_that_repeats_one_frame_under_fresh_stamps_is_not_live_until_it_changes():
    watch = PlaceWatch(restoration(), B, RIG)

    def after(pairs):
        for pair in pairs:
            watch.look(pair, due=False)
        return watch.is_live, watch.is_frozen, watch.may_help

    def repeats(first, last):
        return (live(wall(0), first)._replace(stamp_s=at / 30) for at in range(first, last))

    assert after(repeats(0, 3)) == (False, False, False)
    assert after(repeats(3, 6)) == (True, False, True)
    assert after(repeats(6, 12)) == (False, True, False)
    assert after([live(wall(0), 12)]) == (True, False, True)


def test_a_simulated_camera_may_repeat_its_picture():
    watch = PlaceWatch(restoration(), B, load_rig("sim"))
    for second in range(3):
        watch.look(Pair(second, image(wall(0)), DEPTH), due=True)
    assert watch.may_help


def test_a_helper_that_moves_is_left_out_of_the_restored_view():
    watch = PlaceWatch(restoration(), B, RIG)
    assert not watch.may_help
    for index in range(2):
        watch.look(live(wall(0), index), due=False)
    assert watch.may_help
    watch.look(live(wall(20), 2), due=True)
    assert not watch.may_help

    restored = RestoredCameras(restoration(), RIG, ["a"], ["b"], whole=True)
    for name, cm in (("a", 40), ("b", 20)):
        restored.inputs[name].color.add(1.0, image(wall(cm)), Instant(1.0, 1.0))
        restored.inputs[name].depth.add(1.0, DEPTH, Instant(1.0, 1.0))
    wrong, right = (
        cv2.absdiff(restored.frame("a", restored.pair("a", 1.0), without), wall(0)).mean()
        for without in ([], ["b"])
    )
    assert right < 5 < wrong
