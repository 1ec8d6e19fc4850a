"""What one console holds, and what every viewer is told of it."""

import time
from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import Depends
from starlette.requests import HTTPConnection

from perception_stitching.console.folder import WorkFolder
from perception_stitching.console.jobs.queue import Jobs
from perception_stitching.console.repair.flow import RepairFlow
from perception_stitching.console.scenario.launcher import Launcher
from perception_stitching.console.scenario.running import Scenario
from perception_stitching.console.setup.setting_up import SettingUp
from pes_models.errors import InputError


class Desk:
    """A console's folder, and whatever it has running. Viewers keep no state of their own."""

    def __init__(self, folder: WorkFolder, followed: dict[str, Any] | None = None) -> None:
        """`followed` describes the scenario that serves this console, if one does."""
        self.folder = folder
        self.launcher = Launcher(folder, followed)
        self.setting_up = SettingUp()
        self.jobs = Jobs(beside_robot=lambda: self.scenario is not None)
        self.repair = RepairFlow(folder, self.jobs)

    @property
    def scenario(self) -> Scenario | None:
        return self.launcher.scenario

    def running(self) -> Scenario:
        """The scenario, for a route that needs one."""
        if (scenario := self.scenario) is None:
            raise InputError("No scenario is running. Start one on the Live screen.")
        return scenario

    def start_scenario(self, name: str, arguments: Mapping[str, Any], switch: bool = False) -> None:
        self.launcher.start(name, arguments, switch)
        # Any sooner, and a viewer's next look would open them again.
        self.setting_up.free_cameras()

    def state(self) -> dict[str, Any]:
        """JSON values, which go to each viewer whenever they change. It must not block."""
        scenario = self.scenario
        return {
            "folder": str(self.folder.root),
            "jobs": self.jobs.state(),
            "scenario": scenario and scenario.state(),
            "lesson": self.setting_up.lesson_state(),
            "repair": self.repair.state(scenario),
            "ended": self.launcher.ended,
            # A press names it, which tells its age. It is coarse, so that the state rests.
            "clock_s": time.monotonic() // 0.25 * 0.25,
        }

    def close(self) -> None:
        """End what the console started."""
        try:
            self.launcher.close()
        finally:
            self.setting_up.close()
            self.jobs.close()


async def _desk_of(asker: HTTPConnection) -> Desk:
    """Were it a plain function, Stop would wait for a free thread."""
    return asker.app.state.desk


TheDesk = Annotated[Desk, Depends(_desk_of)]
"""As a route's parameter, it gets the desk."""
