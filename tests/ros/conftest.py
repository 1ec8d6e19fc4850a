import pytest

from pes_ros.network import dds_environment, private_network


@pytest.fixture
def lab(monkeypatch):
    """Everything started through it, or with this environment, shares one private domain."""
    from tests.ros.lab import Lab

    with private_network() as network:
        environment = dds_environment(network)
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        with Lab(environment) as lab:
            yield lab
