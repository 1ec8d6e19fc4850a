"""Depth messages, their pairing with colour, and restored views in the observation path."""

import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.restore.location import Location
from pes_calibration.restore.restoration import Restoration
from pes_calibration.restore.snapshot import CameraSnapshot, Snapshot
from pes_models.errors import InputError
from pes_models.robot.frame import Frame
from pes_ros.control.commands import Instant
from pes_ros.doctor.depth import check_depth
from pes_ros.observation.depth import decode_depth_mm
from pes_ros.observation.live_snapshot import median_frame
from pes_ros.observation.restored import RestoredCameras
from pes_ros.observation.rgbd import RgbdStream
from pes_ros.rig.camera import RigCamera
from pes_ros.sessions.loading import LoadedPolicy
from pes_ros.sessions.trials import TrialPlan, Trials
from pes_ros.topics import CameraVerdict, RestorationInUse
from tests.support.cells.cell import TICK_S, Cell
from tests.support.graph.rigs import make_rig
from tests.support.stand_ins.sensor_feed import image

METRES = np.array([[0.5, np.nan, 1.2344], [np.inf, -np.inf, 70.0]], np.float32)
MILLIMETRES = np.array([[500, 0, 1234], [0, 0, 0]], np.uint16)
SIDE = {"name": "side", "topic": "side/color/image_raw", "width": 160, "height": 120, "size": 40}
LENS = Intrinsics(160, 120, np.array([[100, 0, 79.5], [0, 100, 59.5], [0, 0, 1]]), np.zeros(5))
WALL = cv2.resize(np.random.default_rng(0).integers(0, 256, (9, 17, 3), np.uint8), (170, 120))
WALL_MM = np.full((120, 160), 1000, np.uint16)
USE = RestorationInUse("/restoration", ("side",), ())


def raw(values, encoding="16UC1", padding=0):
    rows = np.pad(values.view(np.uint8), ((0, 0), (0, padding)))
    size = {"height": len(values), "width": values.shape[1], "step": rows.shape[1]}
    big = values.dtype.byteorder == ">"
    return SimpleNamespace(encoding=encoding, is_bigendian=big, data=rows.tobytes(), **size)


def compressed(values, text, scale=0.0, offset=0.0):
    header = struct.pack("<iff", 0, scale, offset)
    return SimpleNamespace(format=text, data=header + cv2.imencode(".png", values)[1].tobytes())


def quantised():
    """As compressed_depth_image_transport codes metres, with its defaults."""
    scale, near = 100 * 101, np.isfinite(METRES) & (METRES < 10)
    values = np.where(near, scale / METRES + 1 - scale / 10, 0).astype(np.uint16)
    return compressed(values, "32FC1; compressedDepth png", scale, 1 - scale / 10)


@pytest.mark.parametrize(
    "message",
    [
        raw(MILLIMETRES, padding=2),
        raw(np.where(MILLIMETRES, MILLIMETRES, 65535).astype(">u2"), "mono16"),
        raw(METRES, "32FC1"),
        compressed(MILLIMETRES, "16UC1; compressedDepth"),
        quantised(),
    ],
)
def test_every_drivers_depth_becomes_millimetres_with_0_for_none(message):
    depth_mm = decode_depth_mm(message)
    assert depth_mm.dtype == np.uint16
    np.testing.assert_allclose(depth_mm, MILLIMETRES, rtol=0.001)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (raw(MILLIMETRES, "rgb8"), "not 16UC1"),
        (raw(MILLIMETRES, "32FC1"), "cannot have 12 bytes"),
        (compressed(MILLIMETRES, "16UC1; compressedDepth rvl"), "format png"),
    ],
)
def test_what_is_not_depth_is_refused(message, cause):
    with pytest.raises(InputError, match=cause):
        decode_depth_mm(message)


@pytest.mark.parametrize(
    ("keys", "topic"),
    [
        ({"serial": "1"}, "cameras/a/aligned_depth_to_color/image_raw"),
        ({"topic": "/d/color/image_raw/compressed"}, "/d/aligned_depth_to_color/image_raw"),
        ({"topic": "webcam/image_raw"}, None),
        ({"topic": "zed/rgb", "depth_topic": "zed/depth"}, "zed/depth"),
        ({"serial": "1", "depth": False}, None),
    ],
)
def test_depth_is_sought_where_realsense_ros_has_it_unless_the_rig_says(keys, topic):
    assert RigCamera(name="a", **keys).aligned_depth_topic == topic


def test_a_snapshots_depth_is_the_median_of_what_most_frames_measured():
    depths = np.array(
        [[900, 0, 0], [1000, 700, 0], [5000, 0, 800], [990, 710, 0], [1010, 720, 810]]
    )
    frames = [Frame(WALL[:1, :3], one[None].astype(np.uint16)) for one in depths]
    of_another_resolution = Frame(WALL[:, :160], WALL_MM)
    assert median_frame([of_another_resolution, *frames]).depth_mm.tolist() == [[1000, 710, 0]]


def test_depth_is_never_paired_with_the_neighbour_of_a_lost_frame():
    rig = make_rig(cameras=[SIDE])
    stream = RgbdStream(rig.cameras[0], rig)
    for index in range(10):
        now = Instant(index / 30, index / 30)
        if index != 7:
            stream.color.add(now.stamp_s, index, now)
        if index != 9:
            stream.depth.add(now.stamp_s + 0.004, index, now)
    assert [pair[1:] for pair in stream.pairs()] == [(n, n) for n in (0, 1, 2, 3, 4, 5, 6, 8)]
    assert stream.nearest(0.5, within_s=0.15) is None


@pytest.mark.parametrize(
    ("depth_mm", "level", "words"),
    [
        (None, "ok", "only after a knock"),
        (WALL_MM, "ok", "100% is measured, about 1.00 m"),
        (WALL_MM[:60], "warning", "160x60"),
        (0 * WALL_MM, "warning", "only 0%"),
        (10 * WALL_MM, "warning", "10 m away"),
    ],
)
def test_the_doctor_says_whether_depth_can_serve_but_never_calls_it_a_fault(depth_mm, level, words):
    finding = check_depth(RigCamera(name="side"), depth_mm, (120, 160, 3))
    assert finding.level == level
    assert words in finding.message


class MovedCell(Cell):
    """Its camera has gone 10 cm to the right, before a wall. Its depth comes 30 ms late."""

    depth_mm, restored = WALL_MM, None

    def __init__(self, **keys):
        super().__init__(cameras=[SIDE | keys])
        self.seen = []
        runtime = SimpleNamespace(reset=lambda: None, act=self._act)
        plan = TrialPlan(monitored=True)
        self.begin(Trials(self, LoadedPolicy("/policy", runtime, ["side"]), plan))
        self.session.verdict = CameraVerdict("/policy", None, USE)
        self.armed()

    def restore(self):
        old, new = (
            Snapshot({"side": CameraSnapshot(WALL[:, x : x + 160].copy(), WALL_MM, LENS)})
            for x in (0, 10)
        )
        pose = np.eye(4)
        pose[0, 3] = 0.1
        restoration = Restoration(old, new, {"side": "side"}, {"side": Location("depth", pose)})
        self.restored = RestoredCameras(restoration, self.rig, ["side"], [])
        self._assembler.restore(self.restored)
        self.session.restoration = USE
        return self

    def image(self, camera):
        return image(WALL[:, 10:].copy())

    def tick(self):
        super().tick()
        if self.restored and self.depth_mm is not None and round(self.time_s / TICK_S) % 3 == 0:
            stamp_s = self.now().stamp_s - 3 * TICK_S
            self.restored.inputs["side"].depth.add(stamp_s, raw(self.depth_mm), self.now())

    def _act(self, observation):
        self.seen.append(observation.images[0])
        return np.array([0, 0, 0, 0, 0, 0, -1], np.float32)


@pytest.mark.parametrize("crop", [None, (30, 20, 80, 80)])
def test_a_policy_waits_for_its_restoration_and_then_sees_its_old_crop_at_the_control_rate(crop):
    cell = MovedCell(crop=crop)
    cell.wait(0.5)
    assert (cell.said[-1].phase, "restoration" in cell.said[-1].message) == ("blocked", True)
    cell.restore().press_start()
    cell.seen.clear()
    cell.wait(1)
    old, new = (cell.rig.cameras[0].input.prepare(WALL[:, x : x + 160]) for x in (0, 10))
    assert len(cell.seen) == pytest.approx(20, abs=1)
    assert cv2.absdiff(cell.seen[-1], old).mean() < 5 < 20 < cv2.absdiff(new, old).mean()


@pytest.mark.parametrize(
    ("depth_mm", "cause"),
    [(None, "depth of camera 'side'"), (0 * WALL_MM, "lost most of its depth")],
)
def test_depth_that_is_stale_or_empty_stops_the_arm_and_the_trial_does_not_count(depth_mm, cause):
    cell = MovedCell().restore()
    cell.press_start()
    cell.wait(0.3)
    cell.depth_mm = depth_mm
    assert cell.until(lambda: cell.gate.mode == "stopped") <= cell.rig.timeouts.camera_s + 0.05
    assert cause in cell.gate.reason
    assert (cell.session.episodes, cell.session.not_counted) == (0, 1)


def test_depth_that_repeats_under_fresh_stamps_stops_the_arm_once_the_colour_changes():
    cell = MovedCell().restore()
    cell.press_start()
    cell.wait(0.5)
    assert cell.gate.source == "policy"
    changed = WALL[:, 10:].copy()
    changed[40:60, 40:60] ^= 128
    cell.image = lambda camera: image(changed)
    assert cell.until(lambda: cell.gate.mode == "stopped") <= cell.rig.timeouts.camera_s + 0.05
    assert "is frozen" in cell.gate.reason
    assert (cell.session.episodes, cell.session.not_counted) == (0, 1)


def test_depth_that_changes_or_repeats_only_briefly_is_not_frozen():
    rig = make_rig(cameras=[SIDE])
    stream = RgbdStream(rig.cameras[0], rig)
    for index in range(10):
        frame = Frame(WALL[:, index : index + 160].copy(), WALL_MM + index // 3)
        assert not stream.depth_is_frozen(index / 30, frame)


def test_a_trial_ends_when_the_monitor_withdraws_the_restoration():
    cell = MovedCell().restore()
    cell.press_start()
    cell.session.verdict = CameraVerdict("/policy", None)
    assert cell.until(lambda: cell.gate.mode == "stopped") < 0.1
    assert "restoration" in cell.gate.reason


def test_an_accept_that_was_meant_for_the_restoration_moves_nothing_and_judges_no_trial():
    cell = MovedCell()
    cell.wait(0.3)
    cell.buttons.append("accept")
    cell.restore().wait(1)
    assert (cell.gate.mode, cell.gate.routes_finished, cell.gate.closed) == ("holding", 0, None)
    cell.press_start()
    cell.wait(0.5)
    assert (cell.gate.source, cell.session.episodes) == ("policy", 0)
