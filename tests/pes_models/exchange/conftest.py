import shutil
import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    """What other_tools.py wrote with LeRobot 0.3.3 and 0.4.4, and with robomimic 0.5.0."""
    folder = tmp_path_factory.mktemp("samples")
    with tarfile.open(Path(__file__).with_name("samples.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def samples(unpacked, tmp_path):
    """A copy to edit, at a path with spaces and accents."""
    return shutil.copytree(unpacked, tmp_path / "données brutes")
