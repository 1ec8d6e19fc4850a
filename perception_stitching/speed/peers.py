"""Times other libraries' image policies, on two images of 84 pixels.

It is run as a script, by a Python that has robomimic, LeRobot or both.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from importlib.util import find_spec

CAMERAS = ["frontview_image", "agentview_image"]
STATE = {"robot0_eef_pos": 3, "robot0_eef_quat": 4, "robot0_gripper_qpos": 2}
SIDE, ACTION_SIZE = 84, 7
CALLS = 200


def robomimic_step() -> Callable[[], object]:
    """Behaviour cloning with its default ResNet-18 encoders, an MLP and a mixture head."""
    import numpy as np
    import torch
    from robomimic.algo import RolloutPolicy, algo_factory
    from robomimic.config import config_factory
    from robomimic.utils import obs_utils

    config = config_factory("bc")
    with config.values_unlocked():
        config.observation.modalities.obs.low_dim = list(STATE)
        config.observation.modalities.obs.rgb = CAMERAS
        config.algo.gmm.enabled = True
    obs_utils.initialize_obs_utils_with_config(config)
    shapes = {name: [size] for name, size in STATE.items()}
    shapes |= {camera: [3, SIDE, SIDE] for camera in CAMERAS}
    policy = RolloutPolicy(algo_factory("bc", config, shapes, ACTION_SIZE, torch.device("cpu")))
    policy.start_episode()
    state = {name: np.zeros(size) for name, size in STATE.items()}
    image = np.random.default_rng(0).integers(0, 256, (SIDE, SIDE, 3), dtype=np.uint8)
    return lambda: policy(state | obs_utils.process_obs_dict(dict.fromkeys(CAMERAS, image)))


def lerobot_step() -> Callable[[], object]:
    """ACT at its default size. One call gives a chunk of 100 actions."""
    import torch
    from lerobot.configs.types import FeatureType, PolicyFeature
    from lerobot.policies.act.configuration_act import ACTConfig
    from lerobot.policies.act.modeling_act import ACTPolicy

    image = PolicyFeature(FeatureType.VISUAL, (3, SIDE, SIDE))
    inputs = {f"observation.images.{camera}": image for camera in CAMERAS}
    inputs["observation.state"] = PolicyFeature(FeatureType.STATE, (sum(STATE.values()),))
    config = ACTConfig(
        input_features=inputs,
        output_features={"action": PolicyFeature(FeatureType.ACTION, (ACTION_SIZE,))},
        pretrained_backbone_weights=None,
        device="cpu",
    )
    policy = ACTPolicy(config).eval()
    batch = {name: torch.rand(1, *feature.shape) for name, feature in inputs.items()}
    return lambda: policy.predict_action_chunk(batch)


STEPS = {"robomimic": robomimic_step, "lerobot": lerobot_step}


def median_ms(step: Callable[[], object], threads: int) -> float:
    import torch

    torch.set_num_threads(threads)
    times_s = []
    with torch.no_grad():
        for _ in range(CALLS):
            started_s = time.perf_counter()
            step()
            times_s.append(time.perf_counter() - started_s)
    return 1e3 * statistics.median(times_s)


if __name__ == "__main__":
    figures = {
        name: {"version": version(name), "ms": median_ms(make(), int(sys.argv[1]))}
        for name, make in STEPS.items()
        if find_spec(name)
    }
    print(json.dumps(figures))
