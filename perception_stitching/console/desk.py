"""What one console holds, and what every viewer is told of it."""

from typing import Annotated, Any

from fastapi import Depends
from starlette.requests import HTTPConnection

from perception_stitching.console.folder import WorkFolder
from perception_stitching.console.jobs.queue import Jobs


class Desk:
    """A console's folder, and whatever it has running. Viewers keep no state of their own."""

    def __init__(self, folder: WorkFolder) -> None:
        self.folder = folder
        self.jobs = Jobs()

    def state(self) -> dict[str, Any]:
        """JSON values, which go to each viewer whenever they change. It must not block."""
        return {"folder": str(self.folder.root), "jobs": self.jobs.state()}

    def close(self) -> None:
        """End what the console started."""
        self.jobs.close()


def _desk_of(asker: HTTPConnection) -> Desk:
    return asker.app.state.desk


TheDesk = Annotated[Desk, Depends(_desk_of)]
"""As a route's parameter, it gets the desk."""
