import pytest

from tests.support.synthetic import make_dataset


@pytest.fixture
def data(tmp_path):
    return make_dataset(tmp_path / "data", episodes=2)


@pytest.fixture
def more(tmp_path):
    return make_dataset(tmp_path / "more", episodes=1, seed=1)
