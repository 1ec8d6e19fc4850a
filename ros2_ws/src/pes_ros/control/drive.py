"""One source's turn at the arm."""

from dataclasses import dataclass

from pes_models.robot.route import Route
from pes_ros.control.commands import Command
from pes_ros.control.stops.contact import LeadLimit


@dataclass
class Drive:
    """What the gate knows of the source that drives. Homing and jogging follow a `route`.

    Attributes:
        goal: The newest proposal that came in time, at `goal_at_s` on the steady clock.
        late_by_s: The age of the newest proposal, if that came too late.
    """

    source: str
    lead_limit: LeadLimit
    goal_at_s: float
    route: Route | None = None
    goal: Command | None = None
    late_by_s: float | None = None
