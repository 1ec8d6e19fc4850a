"""`python -m benchmarks.controllers` prints the table in results/controllers.md."""

import numpy as np

from tests.support.cells.controller_cell import CONTROLLERS, ControllerCell, replay_errors_m
from tests.support.replay_runs import circles, pick_and_place
from tests.support.stand_ins.controllers import shipped, stock

if __name__ == "__main__":
    for name in CONTROLLERS:
        for label, settings in (("Shipped", shipped), ("Upstream's", stock)):
            found = ControllerCell(name, settings(name)).measure()
            cells = [f"{found[key]:.2f}" for key in ("delay_s", "top_speed_m_s", "top_turn_rad_s")]
            paths = (pick_and_place(0.8, 0.25), circles()) if settings is shipped else ()
            p95_mm = [1000 * np.percentile(replay_errors_m(name, path), 95) for path in paths]
            print(f"| `{name}` | {label} |", *(f"{cell} |" for cell in cells), end=" ")
            print(f"{max(p95_mm):.1f} |" if p95_mm else "|")
