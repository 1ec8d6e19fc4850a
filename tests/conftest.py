import json
import os

import pytest
from hypothesis import settings

from perception_stitching.cli.main import main

# Thread pools spin, which is slow beside the nodes that tests start. NumPy is not loaded yet.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["PES_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


class Pes:
    """Runs `pes` in this process."""

    def __init__(self, capfd):
        self.capfd = capfd

    def run(self, *arguments):
        self.capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *self.capfd.readouterr()

    def json(self, *arguments):
        status, out, err = self.run(*arguments, "--json")
        assert status == 0, err
        return json.loads(out)

    def refused(self, *arguments):
        """The message of a command that must exit with status 2."""
        status, out, err = self.run(*arguments)
        assert (status, out) == (2, ""), err
        return err


@pytest.fixture
def pes(capfd):
    return Pes(capfd)


@pytest.fixture(scope="session")
def tiny_policy(tmp_path_factory):
    """An untaught policy for the stand-in rig, with its `dataset` and `anchors.json` beside it."""
    from tests.support.synthetic import make_policy, make_setup

    return make_policy(tmp_path_factory.mktemp("tiny"), make_setup(reference="target"))


@pytest.fixture
def lab(monkeypatch):
    """Everything started through it, or with this environment, shares one private domain."""
    from pes_ros.bringup.network import dds_environment, private_network
    from tests.support.graph.lab import Lab

    with private_network() as network:
        environment = dds_environment(network)
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        with Lab(environment) as lab:
            yield lab
