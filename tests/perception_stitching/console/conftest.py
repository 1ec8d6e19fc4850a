import pytest

from perception_stitching.console.desk import Desk
from perception_stitching.console.folder import WorkFolder
from perception_stitching.console.server import Server
from tests.support.console.browser import Viewers, chromium


# Not for the whole session: Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def viewers(browser):
    viewers = Viewers(browser)
    yield viewers
    viewers.close()
    assert viewers.faults == []


@pytest.fixture
def work(tmp_path):
    """The console's folder."""
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def console(work):
    with Server(Desk(WorkFolder(work)), port=0) as server:
        yield server
