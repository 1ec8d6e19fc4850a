"""Checks against the real libraries, each in its own Python. See benchmarks/results/exchange.md."""

import os
import subprocess

import numpy as np
import pytest

from pes_models.dataset.folder import open_dataset
from pes_models.exchange.lerobot import writer as lerobot_export
from pes_models.exchange.robomimic import writer as robomimic_export
from tests.support.exchange.files import assert_lerobot_known, assert_robomimic_images, rich_dataset
from tests.support.paths import ROOT


@pytest.fixture
def run(tmp_path):
    def run(variable, *arguments):
        if variable not in os.environ:
            pytest.skip(f"{variable} names no Python")
        command = [os.environ[variable], ROOT / "tests/support/exchange/other_tools.py", *arguments]
        offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
        subprocess.run(command, env=os.environ | offline, check=True)

    return run


@pytest.mark.parametrize("variable", ["PES_LEROBOT_V21_PYTHON", "PES_LEROBOT_PYTHON"])
def test_what_lerobot_writes_imports(pes, run, tmp_path, variable):
    run(variable, "write_lerobot", tmp_path / "theirs")
    assert_lerobot_known(pes, tmp_path / "theirs")


def test_what_robomimic_writes_imports(pes, run, tmp_path):
    run("PES_ROBOMIMIC_PYTHON", "write_robomimic", tmp_path / "theirs")
    assert_robomimic_images(pes, tmp_path / "theirs")


def test_lerobot_reads_an_export(pes, run, tmp_path):
    dataset = open_dataset(rich_dataset(tmp_path / "data"))
    pes.json("export", dataset.path, "--format", "lerobot", "--out", tmp_path / "ours")
    run("PES_LEROBOT_PYTHON", "read_lerobot", tmp_path / "ours", tmp_path / "read.npz")
    read, episodes = np.load(tmp_path / "read.npz"), dataset.episodes
    states = np.concatenate([np.c_[one.pose, one.gripper_width_m] for one in episodes])
    assert np.allclose(read["observation.state"], states)
    assert np.allclose(read["state_std"], states.std(axis=0), atol=1e-6)
    assert np.array_equal(read["action"][:, 0], np.concatenate([one.action for one in episodes]))
    assert np.flatnonzero(read["action_is_pad"][:, 1]).tolist() == [3, 8, 14]
    assert set(read["task"]) == {"reach"}
    for name, key in lerobot_export.camera_keys(dataset.setup).items():
        frames = np.concatenate([one.images[name] for one in episodes])
        assert np.array_equal(np.rint(read[key] * 255).transpose(0, 2, 3, 1), frames)


def test_robomimic_reads_an_export(pes, run, tmp_path):
    dataset = open_dataset(rich_dataset(tmp_path / "data"))
    pes.json("export", dataset.path, "--format", "robomimic", "--out", tmp_path / "ours.hdf5")
    run("PES_ROBOMIMIC_PYTHON", "read_robomimic", tmp_path / "ours.hdf5", tmp_path / "read.npz")
    # The train mask leaves out the held-out episode and the failed replay.
    read, episode = np.load(tmp_path / "read.npz"), dataset.episodes[0]
    assert read["env_name"] == "reach"
    assert np.array_equal(read["actions"], episode.action)
    assert np.allclose(np.c_[read["obs/robot0_eef_pos"], read["obs/robot0_eef_quat"]], episode.pose)
    for name, key in robomimic_export.camera_keys(dataset.setup).items():
        assert np.array_equal(read[key], episode.images[name])
        assert np.array_equal(read[f"next_{key}"], episode.images[name][[1, 2, 3, 3]])
