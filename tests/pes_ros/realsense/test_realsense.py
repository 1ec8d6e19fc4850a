"""The camera classes, on the real SDK."""

import sys
import time
from contextlib import closing

import numpy as np
import pytest

from pes_models.errors import InputError
from pes_ros.realsense import live
from pes_ros.realsense.live import LiveCamera
from pes_ros.realsense.playback import Playback
from pes_ros.realsense.sdk import load_sdk
from pes_ros.rig.camera import RigCamera
from tests.support.stand_ins.realsense import (
    D435_BAG,
    D435_MEAN_RGB,
    HEIGHT,
    SERIAL,
    WIDTH,
    StandInRealSense,
    needs_bag,
    rs,
)

RED = (200, 30, 10)
SMALL = RigCamera(name="wrist", width=WIDTH, height=HEIGHT)


@pytest.fixture
def usb():
    """The devices that are plugged in. The SDK's own list forgets a software device at once."""
    return []


def opened(usb, **changes):
    camera = LiveCamera(SMALL.changed(serial=SERIAL, **changes), usb.copy)
    assert camera.read(0) is None
    return camera


def until(camera, condition):
    deadline_s = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline_s, camera.fault
        camera.read(0.01)


def test_the_camera_is_chosen_by_serial_and_stamped_at_capture(usb):
    other = StandInRealSense("999").plug_into(usb)
    device = StandInRealSense().plug_into(usb)
    with closing(opened(usb)) as camera:
        captured_s = time.time() - 0.04
        device.sensor.set_metadata(
            rs.frame_metadata_value.time_of_arrival, round(1000 * captured_s) + 40
        )
        device.capture(RED, captured_s)
        frame = camera.read(5)
    assert (frame.rgb == RED).all()
    assert frame.stamp_s == pytest.approx(captured_s, abs=1e-5)
    assert (camera.fault, camera.warning) == (None, None)
    assert camera.lens.matrix.tolist() == [[60, 0, 32], [0, 61, 24], [0, 0, 1]]
    assert other.option("enable_auto_exposure") == 1


@pytest.mark.parametrize(("model", "exposure"), [("D435", 80), ("D405", 8020)])
def test_exposure_and_white_balance_are_fixed_in_each_models_units(usb, model, exposure):
    device = StandInRealSense(model=model).plug_into(usb)
    opened(usb, exposure_us=8020, gain=32, white_balance_k=4004).close()
    expected = {
        "exposure": exposure,
        "gain": 32,
        "white_balance": 4000,
        "enable_auto_exposure": 0,
        "enable_auto_white_balance": 0,
        "global_time_enabled": 1,
    }
    assert {name: device.option(name) for name in expected} == expected


@pytest.mark.parametrize(
    ("changes", "advice"),
    [({"gain": 200}, "gain: 200. Set it between 0 and 128"), ({"fps": 90}, "one of: 64x48@30")],
)
def test_a_setting_that_the_camera_lacks_is_refused_with_those_it_has(usb, changes, advice):
    StandInRealSense().plug_into(usb)
    with pytest.raises(InputError, match=f"'wrist'.*{advice}"):
        opened(usb, **changes)


@pytest.mark.parametrize(("domain", "off_s"), [("hardware_clock", 0.01), ("global_time", 7)])
def test_a_camera_clock_that_cannot_be_trusted_never_reaches_a_stamp(usb, domain, off_s):
    device = StandInRealSense().plug_into(usb)
    with closing(opened(usb)) as camera:
        for _ in range(61):
            before_s = time.time()
            device.capture(RED, before_s - off_s, domain)
            assert before_s - 1e-3 <= camera.read(5).stamp_s <= time.time()
    assert "stamped on arrival" in camera.warning


def test_usb_2_is_a_warning_and_explains_a_missing_mode(usb):
    device = StandInRealSense(usb="2.1").plug_into(usb)
    with closing(opened(usb)) as camera:
        device.capture(RED)
        assert camera.read(5)
    assert "USB 2.1" in camera.warning
    assert "no colour mode 64x48 at 60 Hz, and is on USB 2.1" in opened(usb, fps=60).fault


def test_a_camera_is_found_when_plugged_in_and_again_after_it_was_unplugged(usb, monkeypatch):
    monkeypatch.setattr(live, "_RETRY_S", 0.0)
    monkeypatch.setattr(live, "_STALL_S", 0.05)
    StandInRealSense("999").plug_into(usb)
    with closing(opened(usb)) as camera:
        assert f"serial {SERIAL}. Found: 999 (D435)" in camera.fault
        for connection in (1, 2):
            device = StandInRealSense().plug_into(usb)
            camera.read(0)
            device.capture(connection)
            assert (camera.read(5).rgb == connection).all()
            assert (camera.fault, camera.details["connections"]) == (None, connection)
            assert device.option("enable_auto_exposure") == 0
            usb.remove(device.device)
            until(camera, lambda: camera.fault)
            assert "stalled or was unplugged" in camera.fault
            until(camera, lambda: "not connected" in camera.fault)


def test_a_camera_that_another_program_holds_is_taken_once_it_is_free(usb, monkeypatch):
    monkeypatch.setattr(live, "_RETRY_S", 0.0)
    device = StandInRealSense().plug_into(usb)
    first = opened(usb)
    with closing(opened(usb)) as second:
        assert "Close other programs" in second.fault
        device.capture(RED)
        assert first.read(5)
        first.close()
        second.read(0)
        device.capture(RED)
        assert second.read(5)


@pytest.mark.parametrize(("order", "kept_bytes"), [("rgb8", 10**6), ("bgr8", 20_000)])
def test_a_short_or_long_recording_loops_in_order_with_new_stamps(
    tmp_path, monkeypatch, order, kept_bytes
):
    monkeypatch.setattr("pes_ros.realsense.playback._KEPT_BYTES", kept_bytes)
    colours = [(10 * index, 100, 200) for index in range(5)]
    stored = [colour[::-1] if order == "bgr8" else colour for colour in colours]
    path = StandInRealSense(pixel_format=order).record(tmp_path / "clip.db3", stored)
    started_s = time.time()
    with closing(Playback(SMALL.changed(file=str(path), fps=500))) as playback:
        frames = [playback.read(5) for _ in range(12)]
    assert [tuple(frame.rgb[0, 0]) for frame in frames] == (colours * 3)[:12]
    assert (np.diff([started_s, *(frame.stamp_s for frame in frames), time.time()]) > 0).all()


def test_a_long_recording_can_be_closed_halfway(tmp_path):
    path = StandInRealSense().record(tmp_path / "clip.db3", [(n, n, n) for n in range(15)])
    for _ in range(5):
        with closing(Playback(SMALL.changed(file=str(path)))) as playback:
            assert (playback.read(5).rgb == 0).all()
            time.sleep(0.02)


def test_a_yuyv_recording_comes_out_as_rgb(tmp_path):
    path = StandInRealSense(pixel_format="yuyv").record(tmp_path / "clip.db3", [(126, 128)])
    with closing(Playback(SMALL.changed(file=str(path)))) as playback:
        np.testing.assert_array_equal(playback.read(5).rgb, np.full((HEIGHT, WIDTH, 3), 128))


@needs_bag
def test_a_real_d435_recording_has_the_right_colours():
    with closing(Playback(RigCamera(name="wrist", file=str(D435_BAG)))) as playback:
        for _ in range(3):
            np.testing.assert_allclose(playback.read(5).rgb.mean((0, 1)), D435_MEAN_RGB, atol=0.06)


def test_a_file_that_cannot_be_played_is_refused_by_name(tmp_path):
    (tmp_path / "junk.bag").write_bytes(b"junk" * 100)
    StandInRealSense().record(tmp_path / "small.db3", [RED])
    causes = {"no.bag": "does not exist", "junk.bag": "cannot be played", "small.db3": "is 64x48"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"'wrist'.*{name} {cause}"):
            Playback(RigCamera(name="wrist", file=str(tmp_path / name)))


def test_a_missing_sdk_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyrealsense2", None)
    with pytest.raises(InputError, match=r"pip install .*\[realsense\]'"):
        load_sdk()


def test_a_missing_libusb_says_how_to_install_it(monkeypatch):
    class WithoutLibusb:
        def find_spec(self, name, *_):
            raise ImportError("libusb-1.0.so.0: cannot open shared object file")

    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, "pyrealsense2")
        patch.setattr(sys, "meta_path", [WithoutLibusb()])
        with pytest.raises(InputError, match=r"apt install libusb-1\.0-0"):
            load_sdk()
