"""A RealSense's aligned depth, on the real SDK."""

from contextlib import closing

import numpy as np
import pytest

from pes_ros.realsense.depth import depth_stream, open_streams
from pes_ros.realsense.live import LiveCamera
from pes_ros.realsense.playback import Playback
from pes_ros.realsense.sdk import Streaming, colour_streams
from pes_ros.rig.camera import RigCamera
from tests.support.stand_ins.realsense import (
    D435_BAG,
    HEIGHT,
    SERIAL,
    WIDTH,
    StandInRealSense,
    needs_bag,
    rs,
)

CAMERA = RigCamera(name="side", width=WIDTH, height=HEIGHT, serial=SERIAL)
NOW_S = 1_700_000_000


def opened(device, **changes):
    """Frames arrive when they are captured, however busy the machine is."""
    for sensor in (device.sensor, device.depth_sensor):
        sensor.set_metadata(rs.frame_metadata_value.time_of_arrival, 1000 * NOW_S)
    camera = LiveCamera(CAMERA.changed(**changes), lambda: [device.device])
    camera.read(0)
    return closing(camera)


@pytest.mark.parametrize(("model", "parallax_px"), [("D435", 6), ("D405", 0)])
def test_depth_is_aligned_to_colour_and_in_millimetres_whatever_the_unit(model, parallax_px):
    device = StandInRealSense(model=model, depth=True)
    scene_m = np.zeros((HEIGHT, WIDTH))
    scene_m[10:30, 20:40] = 0.5
    with opened(device) as camera:
        device.capture(9, NOW_S)
        frame = camera.read(5)
        assert camera.read_depth() is None
        device.measure(scene_m, NOW_S + 0.01)
        assert camera.read(5) is None
        depth = camera.read_depth()
        assert camera.read_depth() is None
    assert depth.stamp_s == frame.stamp_s
    assert set(np.unique(depth.depth_mm)) == {0, 500}
    assert np.nonzero(depth.depth_mm)[1].mean() == pytest.approx(29.5 + parallax_px, abs=0.6)


def test_depth_of_another_instant_is_never_given_for_a_frame():
    device = StandInRealSense(depth=True)
    with opened(device) as camera:
        device.measure(0.5, NOW_S - 1 / 30)
        device.capture(9, NOW_S)
        assert camera.read(5)
        assert camera.read_depth() is None


@pytest.mark.parametrize(("usb", "wanted"), [("3.2", False), ("2.1", True)])
def test_depth_is_left_off_on_request_and_on_usb_2(usb, wanted):
    with opened(StandInRealSense(usb=usb, depth=True), depth=wanted) as camera:
        assert camera.is_open
        assert not camera.has_depth


def test_colour_streams_although_the_depth_sensor_cannot_be_opened():
    device = StandInRealSense(depth=True)
    device.depth_sensor.open(device.depth_profile)
    device.depth_sensor.start(queue=rs.frame_queue(1))
    with opened(device) as camera:
        device.capture(9)
        assert camera.read(5)
        assert "streams without" in camera.warning
    device.depth_sensor.stop()
    device.depth_sensor.close()


@pytest.mark.parametrize("model", ["D435", "D405"])
def test_each_frame_of_a_recording_gets_its_own_depth_or_none(tmp_path, model):
    device, path = StandInRealSense(model=model, depth=True), tmp_path / "clip.db3"
    recorder, streaming = rs.recorder(str(path), device.device), Streaming()
    (colour,) = colour_streams(device.device)
    open_streams(streaming, colour, depth_stream(device.device, colour))
    streaming.start(rs.frame_queue(30))
    for index in range(7):
        device.capture(index, 100 + index / 30)
        if index != 3:
            device.measure(0.5 + index / 10, 100.005 + index / 30)
    streaming.stop()
    recorder.pause()
    with closing(Playback(CAMERA.changed(serial=None, file=str(path), fps=500))) as playback:
        played = [(playback.read(5).rgb.max(), playback.read_depth()) for _ in range(14)]
    found = [(index, depth and depth.depth_mm.max()) for index, depth in played]
    assert found == 2 * [(index, None if index == 3 else 500 + 100 * index) for index in range(7)]


@needs_bag
def test_a_real_d435_recording_has_the_depth_that_the_sdks_own_pipeline_aligns():
    pipeline, config = rs.pipeline(), rs.config()
    config.enable_device_from_file(str(D435_BAG))
    unit_m = pipeline.start(config).get_device().first_depth_sensor().get_depth_scale()
    aligned = rs.align(rs.stream.color).process(pipeline.wait_for_frames(30_000))
    wanted_mm = np.asanyarray(aligned.get_depth_frame().get_data()) * unit_m * 1000
    pipeline.stop()
    with closing(Playback(RigCamera(name="side", file=str(D435_BAG)))) as playback:
        frames = [(playback.read(5), playback.read_depth()) for _ in range(3)]
    assert (wanted_mm > 0).mean() > 0.5
    for frame, depth in frames:
        assert frame.stamp_s == depth.stamp_s
        np.testing.assert_allclose(depth.depth_mm, wanted_mm, atol=0.6)
