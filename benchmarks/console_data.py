"""Measures how soon the console opens a large dataset: `python -m benchmarks.console_data`.

Each run starts `pes console` afresh, so that it knows nothing of the files, and opens the link in
a new Chromium page. The system's file cache is warm. The dataset is open when the list has every
episode and the first one's pictures are drawn. The headers and the checks follow.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import expect

from pes_models.dataset.episode_file import episode_bytes
from pes_models.dataset.folder import episode_name
from tests.support.console.browser import Viewers, chromium
from tests.support.synthetic import make_episode, make_setup

LISTED = "count => document.querySelector('[role=option]')?.ariaSetSize === String(count)"
PLAYING = "() => document.querySelector('.player[data-step]')"
# A large dataset's checks outlast the tests' patience.
PATIENCE_MS = 3_600_000


def write_episodes(folder, count, steps):
    episode = make_episode(make_setup(size=84), steps=steps)
    folder.mkdir()
    for number in range(count):
        content = episode_bytes(replace(episode, id=f"{number:016x}"))
        (folder / episode_name(number)).write_bytes(content)


def measure(browser, folder, count, to_the_end):
    """The seconds from asking for the page until each stage."""
    command = [
        sys.executable,
        "-m",
        "perception_stitching",
        "console",
        folder,
        "--port=0",
        "--json",
    ]
    viewers = Viewers(browser)
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            # This waits until the server answers, and loads nothing of the Data screen.
            page = viewers.open(url.replace("/?token=", "/") + "/icon.svg")
            started_s, seconds = time.perf_counter(), {}
            page.goto(f"{url}#data", wait_until="commit")
            page.wait_for_function(LISTED, arg=count)
            seconds["listed"] = time.perf_counter() - started_s
            page.wait_for_function(PLAYING)
            seconds["open"] = time.perf_counter() - started_s
            stages = {"headers read": "episodes ·", "checked": "has been checked"}
            for stage, text in stages.items() if to_the_end else ():
                expect(page.get_by_text(text)).to_be_visible(timeout=PATIENCE_MS)
                seconds[stage] = time.perf_counter() - started_s
            assert not viewers.faults, viewers.faults
            return seconds
        finally:
            viewers.close()
            server.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=2000)
    parser.add_argument("--steps", type=int, default=50, help="In each episode, of two cameras.")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--checks", action="store_true", help="Time the last run's checks too.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        write_episodes(Path(folder, "demos"), options.episodes, options.steps)
        runs = [
            measure(browser, folder, options.episodes, options.checks and run == options.runs)
            for run in range(1, options.runs + 1)
        ]
    print(f"| {options.episodes} episodes | Runs | Median, s | Slowest, s |\n|---|---|---|---|")
    for stage in runs[-1]:
        seconds = [run[stage] for run in runs if stage in run]
        print(
            f"| {stage} | {len(seconds)} | {statistics.median(seconds):.2f} | {max(seconds):.2f} |"
        )


if __name__ == "__main__":
    main()
