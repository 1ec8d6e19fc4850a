"""Adds COUNT episodes to DATASET once a line arrives, and prints the id of each that it saved."""

import sys
from dataclasses import replace
from pathlib import Path

from pes_models.dataset.folder import DatasetWriter
from tests.support.synthetic import make_episode, make_setup

if __name__ == "__main__":
    dataset, name, count = sys.argv[1:]
    episode = make_episode(make_setup(size=8), steps=2)
    writer = DatasetWriter(Path(dataset), episode.setup)
    print("ready", flush=True)
    input()
    for number in range(int(count)):
        writer.add(replace(episode, id=f"{name}{number}"))
        print(f"{name}{number}", flush=True)
