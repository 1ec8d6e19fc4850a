"""Agreement and speed on CUDA. It needs neither ROS nor the simulator:

python -m perception_stitching.speed.gpu
"""

import json
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch

from perception_stitching.speed.inference import random_observation, random_policy
from perception_stitching.speed.timing import medians_s
from perception_stitching.speed.training import paper_step
from pes_models.config.decoder_kinds import DECODER_KINDS
from pes_models.config.presets import PRESETS
from pes_models.networks.policy import save_policy
from pes_models.runtime.inference import open_runtime


def measure_gpu(folder: Path) -> dict[str, Any]:
    """Time inference and training on CUDA, and compare its actions with the CPU's."""
    observation = random_observation()
    figures: dict[str, Any] = {"device": torch.cuda.get_device_name()}
    for preset, decoder in product(PRESETS, DECODER_KINDS):
        path = folder / f"{preset}_{decoder}"
        save_policy(random_policy(preset, decoder), path)
        eager, cuda = (
            partial(open_runtime(path, one).act, observation) for one in ("eager", "cuda")
        )
        figures[path.name] = {
            "action_difference": max(float(np.abs(eager() - cuda()).max()) for _ in range(10)),
            "cuda_ms": 1e3 * medians_s({"cuda": cuda}, 1, 500)["cuda"],
        }
    device = torch.device("cuda")
    steps_s = medians_s(
        {"ours": paper_step(device, False), "plain": paper_step(device, True)}, 5, 5
    )
    return figures | {
        "paper_step_ms": {name: 1e3 * value for name, value in steps_s.items()},
        "ratios": {"train_paper_gpu": steps_s["plain"] / steps_s["ours"]},
    }


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("torch finds no CUDA device here.")
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(measure_gpu(Path(scratch)), indent=2))
