import pytest

from perception_stitching.console.desk import Desk
from perception_stitching.console.folder import WorkFolder
from perception_stitching.console.jobs.process import PRIORITY_VARIABLE
from perception_stitching.console.server import Server
from pes_models.system import variables_set
from tests.support.console.browser import Viewers, chromium
from tests.support.console.scenario import patient_sim_rig, start


# Not for the whole session: Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package", autouse=True)
def jobs_compete():
    """At idle priority, a job would wait for all the other tests."""
    with variables_set({PRIORITY_VARIABLE: "normal"}):
        yield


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


@pytest.fixture
def recording(console, work):
    """The console's scenario: the simulator, armed, and a recorder into `demos`."""
    patient_sim_rig(work)
    return start(console, "record", out="demos", arm=True)
