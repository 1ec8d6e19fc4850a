"""The long runs of the loop benchmark, for a quiet machine: `python -m benchmarks.loop POLICY`."""

import argparse
import json

from perception_stitching.speed.loop import highest_rate, measure_loop

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy")
    parser.add_argument("--seconds", type=float, default=60.0)
    parser.add_argument("--rate", type=float, nargs="+", default=[20.0], help="Several: climb.")
    parser.add_argument("--state-hz", type=float, default=500.0)
    parser.add_argument("--recording", help="A 640x480 RealSense file for the streams.")
    given = parser.parse_args()
    options = {"state_hz": given.state_hz, "recording": given.recording}
    if len(given.rate) > 1:
        print(json.dumps(highest_rate(given.policy, given.seconds, given.rate, **options)))
    else:
        print(json.dumps(measure_loop(given.policy, given.seconds, given.rate[0], **options)))
