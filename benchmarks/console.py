"""What a viewer of the console sees, and what that costs the control loop.

One trial runs as in `pes bench loop`. Each round watches it with no console, with a console that
nobody views, and with Chromium on the Live screen. Lateness runs from a frame's stamp until the
page has painted it. The streams are coarse noise, unless a RealSense recording is given.

Run it on a quiet machine: python -m benchmarks.console POLICY
"""

import argparse
import os
import re
import subprocess
import time
from collections import defaultdict
from contextlib import contextmanager

import numpy as np

from benchmarks.bare_browser import blank_page
from perception_stitching.speed.loop import FPS, running_loop
from pes_models.system import cpu_name
from pes_ros.bringup.description import console_command

SETTLE_S = 5.0
LEAST_FPS, MOST_LATE_MS = 15, 200
# A task that is posted from an animation frame runs once that frame has been painted.
# A picture that another replaced before then does not count.
NOTE_FRAMES = """{
  window.painted = [];
  const drawn = new Map();
  addEventListener("frame", ({ target, detail }) => {
    drawn.set(target.dataset.name, detail.stamp_s);
    requestAnimationFrame(() => {
      for (const [name, stamp_s] of drawn)
        setTimeout(() => painted.push([name, Date.now() - 1000 * stamp_s]));
      drawn.clear();
    });
  });
}"""


@contextmanager
def served(loop):
    """The link of the loop's console, as `pes up` starts it."""
    command = console_command("deploy", loop.arguments)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http\S+", process.stderr.readline())[0]
        finally:
            process.terminate()


@contextmanager
def viewing(page, url, niceness):
    page.open(f"{url}#live")
    while not page.evaluate("!!document.querySelector('.stream[data-state=live]')"):
        time.sleep(0.5)
    page.set_niceness(niceness)
    yield
    page.open("about:blank")


def ticks(loop, seconds, rate_hz):
    """The ticks missed and made in that time, and the 99th percentile of their latency."""
    start_s = time.time()
    while time.time() < start_s + seconds + 0.3:
        loop.watch(0.25)
    if loop.probe.gate.mode != "driving":
        print(f"The trial has ended, so each tick is missed: {loop.probe.gate.reason}.")
    figures = loop.probe.trace.figures(start_s, start_s + seconds, rate_hz, FPS)
    return figures["missed_ticks"], figures["ticks"], figures["latency_ms"]["p99"]


def measure(policy, seconds, rounds, rate_hz, recording, browser_niceness):
    """By condition, each round's ticks. By stream, each frame's lateness. And the time viewed."""
    loops, late_ms, viewed_s = defaultdict(list), defaultdict(list), 0.0
    # The browser starts before the trial does, as an operator's would.
    with blank_page() as page, running_loop(policy, rate_hz, recording=recording) as loop:
        for _ in range(rounds):
            loop.watch(SETTLE_S)
            loops["No console"].append(ticks(loop, seconds, rate_hz))
            with served(loop) as url:
                loop.watch(SETTLE_S)
                loops["A console, and no viewer"].append(ticks(loop, seconds, rate_hz))
                with viewing(page, url, browser_niceness):
                    loop.watch(SETTLE_S)
                    began_s = time.monotonic()
                    page.evaluate(NOTE_FRAMES)
                    loops["A viewer"].append(ticks(loop, seconds, rate_hz))
                    for stream, one_ms in page.evaluate("painted"):
                        late_ms[stream].append(one_ms)
                    viewed_s += time.monotonic() - began_s
    return loops, late_ms, viewed_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", help="A policy with two slots.")
    parser.add_argument("--seconds", type=float, default=20.0, help="For each condition and round.")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rate-hz", type=float, default=20.0, help="The control rate.")
    parser.add_argument("--recording", help="A RealSense recording, in place of noise.")
    parser.add_argument(
        "--browser-niceness", type=int, default=0, help="19 stands in for another machine."
    )
    options = parser.parse_args()
    loops, late_ms, viewed_s = measure(**vars(options))
    print(f"{cpu_name()}, {os.cpu_count()} cores, which the browser shares.\n")
    print(f"| Stream | Frames a second (goal {LEAST_FPS}) | Late, ms (goal {MOST_LATE_MS}) |")
    print("|---|---|---|")
    for stream, values in sorted(late_ms.items()):
        median, high, most = np.percentile(values, [50, 99, 100])
        spread = f"Median {median:.0f}, p99 {high:.0f}, largest {most:.0f}"
        print(f"| {stream} | {len(values) / viewed_s:.1f} | {spread} |")
    print("\n| The loop with | Missed ticks | Ticks made | Latency p99 of each round, ms |")
    print("|---|---|---|---|")
    for condition, runs in loops.items():
        missed, made, latencies_ms = zip(*runs, strict=True)
        each = ", ".join("none" if one is None else f"{one:.0f}" for one in latencies_ms)
        print(f"| {condition} | {sum(missed)} | {sum(made)} | {each} |")


if __name__ == "__main__":
    main()
