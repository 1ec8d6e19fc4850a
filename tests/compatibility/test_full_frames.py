"""Files of version 1 with snapshots and full frames. Never remake them or their values."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from pes_calibration.intrinsics import intrinsics_from
from pes_calibration.restore.stored_snapshot import stored_snapshot
from pes_models.config.manifest import read_manifest
from pes_models.dataset.folder import open_dataset
from tests.compatibility.make_archive import cropped_actions


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("full_frames")
    shutil.unpack_archive(Path(__file__).with_name("version_1_full_frames.tar.xz"), folder)
    return folder


def test_the_dataset_keeps_its_frames_and_their_lens(pes, files):
    report = pes.json("info", files / "recorded")
    assert (report["snapshots"], report["warnings"]) == (2, [])
    episode = open_dataset(files / "recorded").episodes[0]
    frames, camera = episode.full_frames["side"], episode.setup.cameras[1]
    again = np.stack([*map(camera.prepare, frames)])
    assert np.abs(again.astype(int) - episode.images["side"]).mean() < 2
    assert intrinsics_from(frames.lens, "lens").matrix[0].tolist() == [150, 0, 79.5]


@pytest.mark.parametrize("name", ["recorded", "cropped"])
def test_each_keeps_its_snapshot(files, name):
    cameras = stored_snapshot(files / name).cameras
    assert list(cameras) == ["front", "side"]
    side = cameras["side"]
    assert (side.color.shape, side.depth_mm[0, 0], side.lens.matrix[0, 0]) == (
        (120, 160, 3),
        500,
        150,
    )


def test_the_policy_keeps_its_crop_and_acts_as_it_did(files):
    cameras = open_dataset(files / "recorded").setup.cameras
    framed = read_manifest(files / "cropped").framed(cameras)
    assert [(one.size, one.crop) for one in framed] == [(40, None), (40, (40, 20, 80, 80))]
    recorded = json.loads((files / "recorded.json").read_text())["cropped"]
    # JPEG decoders may round differently.
    np.testing.assert_allclose(cropped_actions(files), recorded, atol=2e-3)
