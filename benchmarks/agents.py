"""The returns of agents with default settings, in the looks of their tasks.

python -m benchmarks.agents WORK CLIPS [--tasks A,B] [--agents pieg,drq,rrl,random] [--seeds 0,1,2]

CLIPS is a folder of videos, on which nothing trains. It resumes, and several can share WORK. Each
outcome is added to WORK/agents.json, or to the file that --results names.
"""

import argparse
import itertools
from pathlib import Path

import perception_stitching as pes
from benchmarks.outcomes import add_outcome
from pes_models.rl.manifest import read_agent_manifest
from pes_models.rl.settings import PRESETS
from pes_sim.rl.tasks import MODES, MODES_WITH_BACKGROUNDS, find_task

TASKS = ("cartpole-swingup", "ball_in_cup-catch", "drawer-open", "drawer-close")
AGENTS = ("pieg", "drq", "rrl", "random")
EPISODES = 20


def trained(work, task, encoder, seed, steps):
    path = work / f"{task}-{encoder}-{seed}"
    if not path.exists() or read_agent_manifest(path).steps < steps:
        pes.rl_train(path, task=task, encoder=encoder, seed=seed, steps=steps)
    return path


def looks(task, agent):
    """Each mode, and whether it shows the clips. Random actions are the same in all."""
    modes = [one for one in MODES[find_task(task).family] if one != "color_easy"]
    if agent == "random":
        return [("train", False)]
    filmed = [one for one in modes if one in MODES_WITH_BACKGROUNDS]
    return [(mode, mode in filmed) for mode in modes] + [(mode, False) for mode in filmed]


def outcome(work, folder, task, agent, seed, steps, mode, clips):
    path = trained(work, task, "pieg" if agent == "random" else agent, seed, steps)
    options = {"backgrounds": folder if clips else None, "random": agent == "random"}
    report = pes.rl_evaluate(path, mode=mode, episodes=EPISODES, seed=seed, **options)
    return {
        "mean": round(report["mean_return"]),
        "std": round(report["std_return"]),
        "success_rate": report["success_rate"],
        "minutes": round(read_agent_manifest(path).seconds / 60),
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--results", type=Path)
    parser.add_argument("--steps", type=int, default=PRESETS["cpu"].steps)
    for name, default in {"tasks": TASKS, "agents": AGENTS, "seeds": (0, 1, 2)}.items():
        parser.add_argument(f"--{name}", default=default, type=lambda text: text.split(","))
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    results = given.results or given.work / "agents.json"
    for task, agent, seed in itertools.product(given.tasks, given.agents, given.seeds):
        for mode, clips in looks(task, agent):
            cell = {"task": task, "agent": agent, "seed": int(seed), "steps": given.steps}
            cell |= {"mode": mode, "clips": clips}
            add_outcome(
                given.work, results, cell, lambda one: outcome(given.work, given.clips, **one)
            )


if __name__ == "__main__":
    main()
