"""One control step, from uint8 images to an action."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from perception_stitching.speed.timing import medians_s
from pes_models.anchors.anchor_set import DEFAULT_COUNT
from pes_models.config.presets import PRESETS
from pes_models.dataset.episode import Setup
from pes_models.networks.policy import Policy, save_policy
from pes_models.robot.geometry import Pose
from pes_models.robot.observation import Observation
from pes_models.robot.preprocess import Camera
from pes_models.runtime.inference import open_runtime

SETUP = Setup("lift", (Camera("frontview"), Camera("agentview")))
_MATRIX_SIDE = 1024


def random_policy(preset: str, decoder: str = "mlp", setup: Setup = SETUP) -> Policy:
    """An untrained policy: speed does not depend on what the weights have learned."""
    return Policy(PRESETS[preset].manifest(setup, "benchmark", DEFAULT_COUNT, decoder))


def random_observation() -> Observation:
    """Two images of noise, and a pose."""
    random = np.random.default_rng(0)
    images = random.integers(0, 256, (2, 84, 84, 3), dtype=np.uint8)
    return Observation(tuple(images), Pose.from_array([0.5, 0, 0.1, 1, 0, 0, 0]), 0.08)


def measure_inference(folder: Path, threads: int, rounds: int) -> dict[str, Any]:
    """Time a control step for each preset and backend."""
    observation, runtimes = random_observation(), {}
    for preset in PRESETS:
        save_policy(random_policy(preset), folder / preset, force=True)
        for backend in ("eager", "onnx"):
            runtimes[preset, backend] = open_runtime(folder / preset, backend, threads)
    jobs = {"_".join(key): partial(one.act, observation) for key, one in runtimes.items()}
    matrix = torch.rand(_MATRIX_SIDE, _MATRIX_SIDE)
    # Which library multiplies fastest depends on the processor.
    products = {
        "torch": partial(torch.mm, matrix, matrix),
        "numpy": partial(np.dot, *[matrix.numpy()] * 2),
    }
    limit_flops = 2 * _MATRIX_SIDE**3 / min(medians_s(products, 3, 5).values())
    times_s = medians_s(jobs, rounds, calls=10)
    figures: dict[str, Any] = {"matmul_gflops": limit_flops / 1e9}
    for preset in PRESETS:
        with FlopCounterMode(display=False) as counter:
            eager = jobs[f"{preset}_eager"]()
        figures[preset] = {
            "eager_ms": 1e3 * times_s[f"{preset}_eager"],
            "onnx_ms": 1e3 * times_s[f"{preset}_onnx"],
            "gflop": counter.get_total_flops() / 1e9,
            "at_matmul_limit_ms": 1e3 * counter.get_total_flops() / limit_flops,
            "action_difference": float(np.abs(jobs[f"{preset}_onnx"]() - eager).max()),
        }
    ratios = {f"infer_{one}": times_s["paper_eager"] / times_s[f"{one}_onnx"] for one in PRESETS}
    return figures | {"ratios": ratios}
