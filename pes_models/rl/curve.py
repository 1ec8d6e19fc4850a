"""The learning curve as a picture."""

import io

import numpy as np
from matplotlib.figure import Figure

from pes_models.rl.manifest import RECENT_EPISODES, AgentManifest


def curve_png(manifest: AgentManifest) -> bytes:
    run = manifest.run
    steps, returns = np.array(manifest.curve).reshape(-1, 2).T
    steps = steps * run.scene.repeat
    means = [
        returns[max(end - RECENT_EPISODES, 0) : end].mean() for end in range(1, len(steps) + 1)
    ]
    figure = Figure(figsize=(7, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(steps, returns, ".", color="#a3acb8", label="An episode, with exploration noise")
    axes.plot(steps, means, color="#0072b2", label=f"Mean of the last {RECENT_EPISODES}")
    axes.set_title(f"{run.scene.task}: {run.network.encoder}, seed {run.seed}", parse_math=False)
    axes.set(xlabel="Environment steps", ylabel="Return")
    axes.set_xlim(0, manifest.planned_steps * run.scene.repeat)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
