import pytest

from tests.support.bag_recordings import demonstration, episode_of, read, write_mcap, write_rig


@pytest.fixture(scope="session")
def rig(tmp_path_factory):
    return write_rig(tmp_path_factory.mktemp("rig"))


@pytest.fixture(scope="session")
def sent():
    """Shared, so a test that edits a message makes its own."""
    return demonstration()


@pytest.fixture(scope="session")
def plain(tmp_path_factory, sent, rig):
    """The episode of `sent`."""
    return episode_of(write_mcap(tmp_path_factory.mktemp("plain") / "plain.mcap", sent), rig)


@pytest.fixture
def load(tmp_path, rig):
    """The episode or the damage that these messages give, and the notes."""

    def load(sent, rig=rig, **options):
        (result,), notes = read(write_mcap(tmp_path / "take.mcap", sent), rig, **options)
        return result, notes

    return load
