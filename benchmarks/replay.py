"""Records a pick and place on one stand-in arm and replays it on another.

`python -m benchmarks.replay` prints the table in results/replay.md.
"""

import numpy as np

from tests.support.replay_runs import FASTER, IDEAL, arm, circles, open_loop_errors_m, record, run

CASES = {
    "The same arm": (lambda: record(), {}),
    "A faster arm": (lambda: record(**FASTER), {}),
    "An ideal arm": (lambda: record(**IDEAL), {}),
    "An ideal arm; replay sags 1 cm": (lambda: record(**IDEAL), {"sag_m": 0.01}),
    "An ideal arm; replay has 3 mm of friction": (lambda: record(**IDEAL), {"friction_m": 0.003}),
    "An ideal arm; replay lags 0.2 s": (lambda: record(**IDEAL), {"lag_s": 0.2}),
    "The same, with its delay of 0.3 s given": (
        lambda: record(**IDEAL),
        {"lag_s": 0.2, "known_delay_s": 0.3},
    ),
    "The same arm, circles": (lambda: record(circles()), {}),
    "An ideal arm, circles": (lambda: record(circles(), **IDEAL), {}),
}

if __name__ == "__main__":
    for name, (make_source, options) in CASES.items():
        source, seeds = make_source(), range(10)
        options = dict(options)
        known_s = options.pop("known_delay_s", 0.0)
        runs = [run(source, arm(seed=seed, **options), delay_s=known_s) for seed in seeds]
        cells = [
            f"{max(np.percentile(each.errors_m, 95) for each in runs) * 1000:.1f}",
            f"{max(each.errors_m.max() for each in runs) * 1000:.1f}",
            f"{max(each.slowdown for each in runs):.2f}",
        ]
        for column in ("target", "pose"):
            errors = [open_loop_errors_m(source, arm(seed=s, **options), column) for s in seeds]
            cells.append(f"{max(np.percentile(each, 95) for each in errors) * 1000:.0f}")
        print("|", " | ".join([name, *cells]), "|", *{each.replay.failure or "" for each in runs})
