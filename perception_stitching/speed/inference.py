"""One control step, from uint8 images to an action."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import cycle, product
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch.utils.flop_counter import FlopCounterMode

from perception_stitching.speed.timing import medians_s
from pes_models.anchors.anchor_set import DEFAULT_COUNT
from pes_models.config.presets import PRESETS
from pes_models.dataset.episode import Setup
from pes_models.networks.policy import Policy, save_policy
from pes_models.networks.value_ranges import value_ranges
from pes_models.robot.geometry import Pose
from pes_models.robot.observation import Observation
from pes_models.robot.preprocess import Camera
from pes_models.runtime.inference import Runtime, open_runtime
from pes_models.runtime.onnx_session import IR_VERSION, OPSET, open_session

SETUP = Setup("lift", (Camera("frontview"), Camera("agentview")))
_BACKENDS = ("eager", "onnx", "int8")
_MATRIX_SIDE = 1024


def random_policy(preset: str, decoder: str = "mlp", setup: Setup = SETUP) -> Policy:
    """An untrained policy: speed does not depend on what the weights have learned."""
    return Policy(PRESETS[preset].manifest(setup, "benchmark", DEFAULT_COUNT, decoder))


def save_random_policy(preset: str, path: Path) -> None:
    """It has an 8-bit form, as one from `pes train` does."""
    policy, images = random_policy(preset).eval(), np.stack(random_observation().images)
    specs = (
        replace(spec, value_ranges=value_ranges(encoder.trunk, images))
        for spec, encoder in zip(policy.manifest.encoders, policy.encoders, strict=True)
    )
    policy.manifest = replace(policy.manifest, encoders=tuple(specs))
    save_policy(policy, path, force=True)


def random_observation(seed: int = 0) -> Observation:
    """Two images of noise, and a pose."""
    images = np.random.default_rng(seed).integers(0, 256, (2, 84, 84, 3), dtype=np.uint8)
    return Observation(tuple(images), Pose.from_array([0.5, 0, 0.1, 1, 0, 0, 0]), 0.08)


def measure_inference(folder: Path, threads: int, rounds: int) -> dict[str, Any]:
    """Time a control step for each preset and backend."""
    for preset in PRESETS:
        save_random_policy(preset, folder / preset)
    runtimes = {
        (preset, backend): open_runtime(folder / preset, backend, threads)
        for preset, backend in product(PRESETS, _BACKENDS)
    }
    limit_flops = _fastest_product_flops(threads)
    jobs = {"_".join(key): _step_on_new_images(one) for key, one in runtimes.items()}
    times_s = medians_s(jobs, rounds, calls=10)
    figures: dict[str, Any] = {"matmul_gflops": limit_flops / 1e9}
    ratios = {}
    for preset in PRESETS:
        with FlopCounterMode(display=False) as counter:
            eager = runtimes[preset, "eager"].act(random_observation())
        exported = runtimes[preset, "onnx"].act(random_observation())
        figures[preset] = {
            **{f"{one}_ms": 1e3 * times_s[f"{preset}_{one}"] for one in _BACKENDS},
            "gflop": counter.get_total_flops() / 1e9,
            "at_matmul_limit_ms": 1e3 * counter.get_total_flops() / limit_flops,
            "action_difference": float(np.abs(exported - eager).max()),
        }
        ratios[f"infer_{preset}"] = times_s["paper_eager"] / times_s[f"{preset}_onnx"]
        ratios[f"infer_{preset}_int8"] = times_s["paper_eager"] / times_s[f"{preset}_int8"]
    return figures | {"ratios": ratios}


def _fastest_product_flops(threads: int) -> float:
    """Which library multiplies float32 matrices fastest depends on the processor."""
    matrix = torch.rand(_MATRIX_SIDE, _MATRIX_SIDE)
    shape = f"float[{_MATRIX_SIDE}, {_MATRIX_SIDE}]"
    squaring = onnx.parser.parse_model(
        f'<ir_version: {IR_VERSION}, opset_import: ["": {OPSET}]>'
        f"square ({shape} matrix) => ({shape} product) {{ product = MatMul(matrix, matrix) }}"
    )
    session = open_session(squaring.SerializeToString(), threads)
    products = {
        "torch": partial(torch.mm, matrix, matrix),
        "numpy": partial(np.dot, *[matrix.numpy()] * 2),
        "onnx": partial(session.run, None, {"matrix": matrix.numpy()}),
    }
    return 2 * _MATRIX_SIDE**3 / min(medians_s(products, 3, 5).values())


def _step_on_new_images(runtime: Runtime) -> Callable[[], np.ndarray]:
    """An image that repeats would not be encoded again."""
    observations = cycle([random_observation(seed) for seed in range(2)])
    return lambda: runtime.act(next(observations))
