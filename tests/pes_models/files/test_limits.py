"""Oversize files here declare far more than they hold, so a reader that allocated would fail."""

import hashlib
import json
import struct
import zlib
from dataclasses import replace
from types import SimpleNamespace

import cv2
import h5py
import numpy as np
import pytest

from pes_calibration.intrinsics import read_intrinsics
from pes_models.dataset.episode_file import read_episode, write_episode
from pes_models.errors import InputError
from pes_models.files import limits
from pes_models.files.hdf5_file import member
from pes_models.files.yaml_limits import require_bounded
from pes_ros.observation.frames import decode_frame
from pes_ros.rig.loading import load_rig
from tests.support.synthetic import make_episode, make_setup

ALIASES = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{level + 1}: &a{level + 1} [{', '.join([f'*a{level}'] * 9)}]\n" for level in range(12)
)
ALIAS_CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(30))


@pytest.fixture
def stored(tmp_path):
    write_episode(make_episode(), tmp_path / "episode.h5")
    return tmp_path / "episode.h5"


def redeclare(path, name, shape, dtype):
    with h5py.File(path, "r+") as file:
        del file[name]
        file.create_dataset(name, shape, dtype)


def test_an_hour_of_two_cameras_and_five_minutes_of_four_large_ones_are_within_the_limits():
    limits.require_episode(3600 * 20, [84, 84], "an hour")
    limits.require_episode(300 * 30, [224] * 4, "five minutes")
    with pytest.raises(InputError, match="an hour: it would take"):
        limits.require_episode(3600 * 20, [224] * 4, "an hour")


@pytest.mark.parametrize(
    ("name", "shape", "dtype", "cause"),
    [
        ("pose", (10**12, 7), "f8", "'pose': there are 1,000,000,000,000 steps"),
        ("images/1", (8, 10**6, 10**6, 3), "u1", "'images/1': it would take .* GiB"),
        ("header", (), "S2000000000", "'header': .* the limit for JSON"),
    ],
)
def test_an_episode_that_declares_too_much_is_refused_by_field(stored, name, shape, dtype, cause):
    redeclare(stored, name, shape, dtype)
    with pytest.raises(InputError, match=f"episode.h5, {cause}"):
        read_episode(stored)


def test_arrays_that_fit_one_by_one_are_refused_together(stored):
    for name in ("images/0", "images/1"):
        redeclare(stored, name, (2000, 1024, 1024, 3), "u1")
    with pytest.raises(InputError, match=r"episode.h5: it would take 11\.7 GiB"):
        read_episode(stored)


def test_images_are_checked_again_when_they_are_read(stored):
    episode = read_episode(stored)
    redeclare(stored, "images/0", (8, 10**6, 10**6, 3), "u1")
    with pytest.raises(InputError, match="GiB"):
        episode.images["front"]


def test_a_set_up_with_a_huge_image_size_is_refused(stored):
    with h5py.File(stored, "r+") as file:
        header = json.loads(file.pop("header")[()])
        header["setup"]["cameras"][0]["size"] = 50_000
        file["header"] = text = np.bytes_(json.dumps(header))
        file.attrs["header_sha256"] = hashlib.sha256(text).hexdigest()
    with pytest.raises(InputError, match="image size is 50000"):
        read_episode(stored)


def test_no_episode_is_written_that_could_not_be_read(tmp_path):
    crowded = make_episode(make_setup([f"camera{n}" for n in range(33)], size=4), steps=1)
    long = replace(make_episode(), extras={"log": np.zeros(limits.MAX_STEPS + 1)})
    for episode, cause in ((crowded, "33 cameras"), (long, "100,001 steps")):
        with pytest.raises(InputError, match=cause):
            write_episode(episode, tmp_path / "episode.h5")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("how", ["link", "soft link to a link", "storage", "virtual"])
def test_an_episode_cannot_take_its_data_from_another_file(stored, tmp_path, how):
    pose, other = read_episode(stored).pose, str(tmp_path / "other")
    with h5py.File(other, "w") as file:
        file["pose"] = pose
    with h5py.File(stored, "r+") as file:
        del file["pose"]
        if how == "link":
            file["pose"] = h5py.ExternalLink(other, "pose")
        elif how == "soft link to a link":
            file["away"], file["pose"] = h5py.ExternalLink(other, "/"), h5py.SoftLink("/away/pose")
        elif how == "storage":
            file.create_dataset("pose", data=pose, external=f"{other}.raw")
        else:
            layout = h5py.VirtualLayout(pose.shape, pose.dtype)
            layout[:] = h5py.VirtualSource(other, "pose", pose.shape)
            file.create_virtual_dataset("pose", layout)
    with pytest.raises(InputError, match="'pose' points to data in another file"):
        read_episode(stored)


def test_links_within_a_file_are_followed_and_a_loop_ends(stored):
    with h5py.File(stored, "r+") as file:
        file["images/first"], file["loop"] = h5py.SoftLink("0"), h5py.SoftLink("/loop")
        assert member(file, "images/first", "here") == file["images/0"]
        with pytest.raises(KeyError):
            member(file, "loop", "here")


@pytest.mark.parametrize("read", [load_rig, read_intrinsics])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#" * (limits.MAX_YAML_BYTES + 1), "larger than 1 MiB"),
        ("a: " + "[" * 100_000, "nested more than 20"),
        (ALIAS_CHAIN, "nested more than 20"),
        (ALIASES, "over 100,000 values"),
        (f"a: &a {'x' * 2000}\nb: [{'*a, ' * 600}]", "1 MiB of text"),
        ("a: &a [*a]", "within itself"),
    ],
    ids=["bytes", "nesting", "nested aliases", "many aliases", "long aliases", "loop"],
)
def test_oversize_yaml_is_refused_before_it_is_built(tmp_path, read, text, cause):
    (tmp_path / "file.yaml").write_text(text)
    with pytest.raises(InputError, match=f"file.yaml.*{cause}"):
        read(tmp_path / "file.yaml")


def test_yaml_may_be_as_deep_as_the_limit_and_no_deeper(tmp_path):
    require_bounded(b"[" * 20 + b"x" + b"]" * 20, tmp_path)
    with pytest.raises(InputError, match="nested"):
        require_bounded(b"[" * 21 + b"x" + b"]" * 21, tmp_path)


def test_a_rig_may_share_settings_through_an_alias(tmp_path):
    cameras = "cameras: [{name: a, crop: &crop [1, 2, 30, 40]}, {name: b, crop: *crop}]"
    (tmp_path / "rig.yaml").write_text(cameras)
    assert load_rig(tmp_path / "rig.yaml").cameras[1].crop == (1, 2, 30, 40)


@pytest.mark.parametrize(
    ("cameras", "cause"),
    [
        ([{"name": "a", "size": 1025}], "size: .* 1024"),
        ([{"name": "a", "width": 8193}], "width: .* 8192"),
        ([{"name": f"a{n}"} for n in range(33)], "cameras: .* at most 32"),
    ],
)
def test_a_rig_beyond_the_limits_is_refused_by_line(tmp_path, cameras, cause):
    (tmp_path / "rig.yaml").write_text(json.dumps({"cameras": cameras}))
    with pytest.raises(InputError, match=f"line 1: .*{cause}"):
        load_rig(tmp_path / "rig.yaml")


@pytest.mark.parametrize("side", [9000, 30_000])
def test_a_compressed_image_is_refused_by_its_header(side):
    png = cv2.imencode(".png", np.zeros((4, 4, 3), np.uint8))[1].tobytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    data = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    with pytest.raises(InputError, match=r"limit .*8192"):
        decode_frame(SimpleNamespace(format="png", data=data))
