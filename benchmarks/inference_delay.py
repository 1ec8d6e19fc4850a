"""What slow inference costs a policy that answers in chunks, on the same unseen placements.

python -m benchmarks.inference_delay POLICY WORK [--episodes N] [--delays 0 0.3]

POLICY is ours, with `--decoder chunk`, or a foreign one whose server runs. Each result is kept in
WORK, and is not measured again. A stall is a step, after the first chunk, that has no action.
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

import perception_stitching as pes
from pes_models.files.staging import replace_file

DELAYS_S = (0.0, 0.3)


def compare(policy: Path, work: Path, episodes: int, delays_s: Sequence[float] = DELAYS_S) -> None:
    work.mkdir(parents=True, exist_ok=True)
    for delay_s in delays_s:
        if not (
            file := work / f"{policy.resolve().name}.{episodes}.late_{delay_s:g}.json"
        ).exists():
            report = pes.evaluate(policy, episodes=episodes, delay_s=delay_s)
            replace_file(file, json.dumps(report).encode())
        report = json.loads(file.read_text())
        print(
            f"{1000 * delay_s:.0f} ms late: {report['successes']} of {episodes}, with "
            f"{report['stalls']} stalls, and {sum(report['stopped'].values())} stopped",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--delays", type=float, nargs="+", default=DELAYS_S, help="In seconds.")
    given = parser.parse_args()
    compare(given.policy, given.work, given.episodes, given.delays)


if __name__ == "__main__":
    main()
