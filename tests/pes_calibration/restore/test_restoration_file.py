from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pes_calibration.intrinsics import Intrinsics
from pes_calibration.restore import restoration_file
from pes_calibration.restore.location import Location
from pes_calibration.restore.restoration import Restoration
from pes_calibration.restore.restoration_file import (
    RESTORATION,
    read_restoration,
    write_restoration,
)
from pes_calibration.restore.snapshot import CameraSnapshot, Snapshot
from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.robot.geometry import Pose

POSE = np.array([[0, -1, 0, 0.1], [1, 0, 0, 0.2], [0, 0, 1, 0.3], [0, 0, 0, 1]])


def camera(seed):
    rng = np.random.default_rng(seed)
    lens = Intrinsics(
        8, 6, np.array([[9, 0, 4], [0, 9, 3], [0, 0, 1.0]]), np.full(4, 0.1), "equidistant"
    )
    color, depth = rng.integers(256, size=(6, 8, 3)), rng.integers(3000, size=(6, 8))
    return CameraSnapshot(color.astype(np.uint8), depth.astype(np.uint16), lens, False, Pose())


def restoration(pose=POSE):
    old = Snapshot({"z": camera(0), "a/é": replace(camera(1), depth_mm=None)}, True, Pose(), 0.08)
    new = Snapshot({"y": camera(2), "a/é": camera(3)}, ordered=False)
    locations = {
        "z": Location("depth", pose, None, {"a/é": POSE}),
        "a/é": Location("warp", None, np.eye(3)),
    }
    return Restoration(old, new, {"z": "y", "a/é": "a/é"}, locations)


def written(path, content, force=False):
    write_restoration(content, Output(path, RESTORATION, force))
    return path


def plain(value):
    if isinstance(value, dict):
        return [(key, plain(one)) for key, one in value.items()]
    if hasattr(value, "__dict__"):
        return plain(vars(value))
    return value.tolist() if isinstance(value, np.ndarray) else value


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return written(tmp_path_factory.mktemp("restoration") / "moved", restoration())


def test_a_restoration_comes_back_whole(stored):
    assert plain(read_restoration(stored)) == plain(restoration())


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_a_damaged_file_is_refused(stored, where, flip, cut):
    content = bytearray(stored.read_bytes())
    at = int(where * len(content))
    content[at] ^= flip
    stored.with_name("damaged").write_bytes(content[:at] if cut else content)
    with pytest.raises(InputError, match="pes relocate"):
        read_restoration(stored.with_name("damaged"))


def test_force_replaces_only_a_restoration(tmp_path):
    written(written(tmp_path / "moved", restoration()), restoration(np.eye(4)), force=True)
    assert np.array_equal(
        read_restoration(tmp_path / "moved").locations["z"].old_from_new, np.eye(4)
    )
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError):
        written(tmp_path / "notes", restoration(), force=True)
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.parametrize("pose", [2 * POSE, POSE * np.nan, np.diag([1, 1, -1, 1])])
def test_a_pose_that_is_not_rigid_is_refused(tmp_path, pose):
    with pytest.raises(InputError, match="damaged"):
        read_restoration(written(tmp_path / "moved", restoration(pose)))


def test_a_newer_or_huge_file_is_refused(tmp_path, stored, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(restoration_file, "FORMAT_VERSION", 2)
        written(tmp_path / "newer", restoration())
    with pytest.raises(InputError, match="newer version"):
        read_restoration(tmp_path / "newer")
    with (tmp_path / "huge").open("wb") as file:
        file.write(stored.read_bytes())
        file.truncate(restoration_file.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit"):
        read_restoration(tmp_path / "huge")


def test_redrawing_needs_depth_in_the_old_snapshot():
    whole = restoration()
    with pytest.raises(InputError, match="old and new depth"):
        replace(whole, locations=dict.fromkeys(whole.pairs, Location("depth", POSE)))
