"""Times robomimic's image policy. It is run as a script, by a Python that has robomimic."""

import json
import statistics
import sys
import time

import numpy as np
import robomimic
import torch
from robomimic.algo import RolloutPolicy, algo_factory
from robomimic.config import config_factory
from robomimic.utils import obs_utils

CAMERAS = ["frontview_image", "agentview_image"]
STATE = {"robot0_eef_pos": 3, "robot0_eef_quat": 4, "robot0_gripper_qpos": 2}


def main(threads: int) -> None:
    """Behaviour cloning with its default ResNet-18 encoders, an MLP and a mixture head."""
    torch.set_num_threads(threads)
    config = config_factory("bc")
    with config.values_unlocked():
        config.observation.modalities.obs.low_dim = list(STATE)
        config.observation.modalities.obs.rgb = CAMERAS
        config.algo.gmm.enabled = True
    obs_utils.initialize_obs_utils_with_config(config)
    shapes = {name: [size] for name, size in STATE.items()} | {one: [3, 84, 84] for one in CAMERAS}
    policy = RolloutPolicy(algo_factory("bc", config, shapes, 7, torch.device("cpu")))
    policy.start_episode()
    state = {name: np.zeros(size) for name, size in STATE.items()}
    image = np.random.default_rng(0).integers(0, 256, (84, 84, 3), dtype=np.uint8)
    times_s = []
    with torch.no_grad():
        for _ in range(200):
            started_s = time.perf_counter()
            policy(state | obs_utils.process_obs_dict(dict.fromkeys(CAMERAS, image)))
            times_s.append(time.perf_counter() - started_s)
    print(json.dumps({"version": robomimic.__version__, "ms": 1e3 * statistics.median(times_s)}))


if __name__ == "__main__":
    main(int(sys.argv[1]))
