"""Every colour encoding of sensor_msgs gives the scene, and depth never does."""

import gzip
import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from pes_models.errors import InputError
from pes_ros.observation.preprocessor import ImagePreprocessor
from pes_ros.rig.camera import RigCamera
from tests.support.stand_ins.sensor_feed import image

ROWS, COLUMNS = np.indices((24, 32))
SCENE = np.dstack([200 - 2 * ROWS, 60 + 2 * COLUMNS, 30 + ROWS + COLUMNS]).astype(np.uint8)
GREY = SCENE[..., :1].repeat(3, axis=2)
DEPTH_MM = (600 + 40 * ROWS).astype(np.uint16)


def seen(message, topic="/camera/color/image_raw"):
    return ImagePreprocessor(RigCamera(name="front", size=16, topic=topic))(message)[0].astype(int)


def planes(layout):
    """The scene as `rgba`, `mono` or `bayer_rggb`."""
    if layout.startswith("bayer_"):
        tile = np.reshape(["rgb".index(letter) for letter in layout[6:]], (2, 2))
        return SCENE[ROWS, COLUMNS, np.tile(tile, (12, 16))]
    letters = {"mono": "r"}.get(layout, layout)
    return np.dstack([SCENE, 255 - ROWS])[..., ["rgba".index(one) for one in letters]].astype("u1")


def wide(pixels):
    return (pixels.astype(np.uint16) << 8) | 0x5A


def raw16(pixels, encoding, order="<", padding=0):
    message = image(pixels.astype(f"{order}u2", order="C").view(np.uint8), encoding, padding)
    return SimpleNamespace(**vars(message) | {"width": 32, "is_bigendian": order == ">"})


def compressed(pixels, text, suffix=".png"):
    return SimpleNamespace(format=text, data=cv2.imencode(suffix, pixels)[1].tobytes())


def assert_scene(rgb, layout):
    error = 4 if "bayer" in layout else 0
    assert np.abs(rgb - (GREY if layout == "mono" else SCENE)).max() <= error


BAYER = [f"bayer_{pattern}" for pattern in ("rggb", "bggr", "gbrg", "grbg")]
LAYOUTS = ["rgb", "bgr", "rgba", "bgra", "mono", *BAYER]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_16_bits_in_either_byte_order_and_with_padded_rows(layout):
    for order, padding in (("<", 0), (">", 0), ("<", 3), (">", 64)):
        assert_scene(seen(raw16(wide(planes(layout)), f"{layout}16", order, padding)), layout)


@pytest.mark.parametrize(("channels", "layout"), [(1, "mono"), (3, "bgr"), (4, "bgra")])
def test_opencvs_types_have_opencvs_order(channels, layout):
    assert_scene(seen(image(planes(layout), f"8UC{channels}", 5)), layout)
    if channels > 1:
        assert_scene(seen(raw16(wide(planes(layout)), f"16UC{channels}")), layout)


@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize("encoding", ["nv12", "nv21", "nv24"])
def test_planar_yuv(encoding, padding):
    bt601 = [[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]
    yuv = (SCENE / 255 @ np.transpose(bt601) + (16, 128, 128)).round().astype(np.uint8)
    chroma = {"nv12": yuv[::2, ::2, 1:], "nv21": yuv[::2, ::2, :0:-1], "nv24": yuv[..., 1:]}
    message = image(yuv[..., 0], encoding, padding)
    message.data += image(chroma[encoding], padding=padding * (1 + (encoding == "nv24"))).data
    assert np.abs(seen(message) - SCENE).max() <= (2 if encoding == "nv24" else 5)


@pytest.mark.parametrize(
    ("layout", "text", "suffix"),
    [
        ("bgr", "rgb8; png compressed bgr8", ".png"),
        ("bgr", "yuv422; png compressed bgr8", ".png"),
        ("bgr", "bayer_rggb8; png compressed bgr8", ".png"),
        ("bgr", "8UC3; png compressed ", ".png"),
        ("bgr", "", ".png"),
        ("bgra", "png", ".png"),
        ("rgb", "rgb8; png compressed rgb8", ".png"),
        ("rgb", "rgb8; tiff compressed ", ".tiff"),
        ("mono", "mono8; png compressed ", ".png"),
        *((layout, f"{layout}8; png compressed ", ".png") for layout in BAYER),
    ],
)
def test_image_transports_formats_in_8_and_16_bits(layout, text, suffix):
    assert_scene(seen(compressed(planes(layout), text, suffix)), layout)
    text = text.replace("8", "16")
    assert_scene(seen(compressed(wide(planes(layout)), text, suffix)), layout)


def test_the_zstd_transport():
    data = struct.pack("<II?II4s", 24, 32, False, 96, 4, b"rgb8") + gzip.compress(SCENE.tobytes())
    assert_scene(seen(SimpleNamespace(format="zstd", data=data)), "rgb")
    with pytest.raises(InputError, match="cannot be decoded"):
        seen(SimpleNamespace(format="zstd", data=data[:21] + b"junk"))


@pytest.mark.parametrize(
    "message",
    [
        raw16(DEPTH_MM, "16UC1"),
        raw16(DEPTH_MM, "mono16"),
        image((DEPTH_MM / 1000).astype(np.float32).view(np.uint8), "32FC1"),
        compressed(DEPTH_MM, "16UC1; png compressed "),
        compressed(DEPTH_MM, "16UC1; compressedDepth png"),
        compressed(DEPTH_MM, "png"),
        compressed(planes("mono"), "16UC1; jpeg compressed mono8", ".jpg"),
        compressed((DEPTH_MM / 1000).astype(np.float32), "tiff", ".tiff"),
    ],
)
def test_depth_is_never_taken_for_colour(message):
    with pytest.raises(InputError, match="depth"):
        seen(message)


def test_a_grey_picture_is_depth_only_on_a_depth_topic():
    message = image(planes("mono"), "mono8")
    assert_scene(seen(message, "/depth_camera/image_raw"), "mono")
    with pytest.raises(InputError, match="depth"):
        seen(message, "/camera/aligned_depth_to_color/image_raw/compressed")


def test_a_mosaic_that_was_made_grey_is_refused():
    with pytest.raises(InputError, match="Bayer images lost their colour"):
        seen(compressed(planes("mono"), "bayer_rggb8; jpeg compressed mono8", ".jpg"))
