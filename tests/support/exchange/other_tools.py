"""Drives the real robomimic and LeRobot. Run it with a Python that has the one that it names.

python other_tools.py write_lerobot FOLDER
"""

import json
import runpy
import sys
from pathlib import Path

import known
import numpy as np

STATE_NAMES = ["x", "y", "z", "qw", "qx", "qy", "qz", "gripper"]
WXYZ = [0, 1, 2, 6, 3, 4, 5]


def write_lerobot(root):
    """One camera as video and one as pictures, absolute actions, and a 0-or-1 gripper command."""
    from lerobot.datasets.lerobot_dataset import CODEBASE_VERSION, LeRobotDataset

    numbers = {"dtype": "float32", "shape": (8,), "names": STATE_NAMES}
    camera = {"shape": (known.HEIGHT, known.WIDTH, 3), "names": ["height", "width", "channels"]}
    features = {
        "observation.state": numbers,
        "action": numbers,
        "observation.images.front": {"dtype": "video", **camera},
        "observation.images.side": {"dtype": "image", **camera},
    }
    dataset = LeRobotDataset.create("local/known", known.RATE_HZ, features, root=root)
    for episode in range(known.EPISODES):
        columns = {
            "observation.state": np.c_[known.poses(episode)[:, WXYZ], known.WIDTH_M].astype("f4"),
            "action": np.c_[known.poses(episode, 1)[:, WXYZ], ~known.CLOSED].astype("f4"),
            **{f"observation.images.{name}": known.frames(episode, name) for name in known.CAMERAS},
        }
        for step in range(known.STEPS):
            frame = {key: values[step] for key, values in columns.items()}
            if CODEBASE_VERSION == "v2.1":
                dataset.add_frame(frame, task="reach")
            else:
                dataset.add_frame(frame | {"task": "reach"})
        dataset.save_episode()
    if CODEBASE_VERSION != "v2.1":
        dataset.finalize()


def read_lerobot(root, out):
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    # With a window of actions, as its policies train, it also checks the rate and the bounds.
    fps = json.loads(Path(root, "meta/info.json").read_text())["fps"]
    dataset = LeRobotDataset("local/export", root=root, delta_timestamps={"action": [0, 1 / fps]})
    items = [dataset[index] for index in range(len(dataset))]
    values = {key: np.array([np.asarray(item[key]) for item in items]) for key in items[0]}
    np.savez(out, state_std=dataset.meta.stats["observation.state"]["std"], **values)


def write_lerobot_policies(folder, server_file):
    """An untaught ACT and Diffusion policy for `export`, with what LeRobot's own loop makes of it.

    Diffusion draws noise, so it is compared with the server's here, where both can be seeded.
    """
    import torch
    from lerobot.datasets.lerobot_dataset import LeRobotDataset
    from lerobot.policies.factory import make_policy, make_policy_config, make_pre_post_processors

    dataset = LeRobotDataset("local/export", root=Path(folder, "export"))
    small = {
        "act": {"dim_model": 32, "dim_feedforward": 32, "chunk_size": 6, "n_action_steps": 2},
        "diffusion": {"down_dims": (16, 32), "num_inference_steps": 2, "n_action_steps": 1},
    }
    for kind, options in small.items():
        config = make_policy_config(kind, device="cpu", pretrained_backbone_weights=None, **options)
        policy = make_policy(config, ds_meta=dataset.meta).eval()
        before, after = make_pre_post_processors(config, dataset_stats=dataset.meta.stats)
        for part in (policy, before, after):
            part.save_pretrained(Path(folder, kind))
        steps = [{key: dataset[at][key] for key in config.input_features} for at in range(4)]
        actions = []
        for step in steps:
            torch.manual_seed(0)
            actions.append(after(policy.select_action(before(step)))[0].numpy())
        np.save(Path(folder, kind, "actions.npy"), actions)
    inputs = {key: np.array([step[key].numpy() for step in steps[-2:]]) for key in steps[0]}
    for key in config.image_features:
        inputs[key] = np.rint(255 * inputs[key]).astype(np.uint8).transpose(0, 2, 3, 1)
    served = runpy.run_path(server_file)["Checkpoint"](Path(folder, kind), "cpu")
    torch.manual_seed(0)
    chunk = served.infer(inputs)
    assert len(chunk) == config.horizon - 1
    np.testing.assert_allclose(chunk[0], actions[-1], atol=1e-4)


def write_robomimic(folder):
    """Three Lift episodes from robosuite, through robomimic's own two conversion scripts."""
    import h5py
    import robosuite

    Path(folder).mkdir()
    path = str(Path(folder, "states.hdf5"))
    config = robosuite.load_composite_controller_config(robot="Panda")
    info = {"env_name": "Lift", "robots": ["Panda"], "controller_configs": config}
    stock = robosuite.make(
        **info, has_offscreen_renderer=False, use_camera_obs=False, hard_reset=False, seed=0
    )
    with h5py.File(path, "w") as file:
        data = file.create_group("data")
        data.attrs.update(
            env="Lift", env_info=json.dumps(info), repository_version=robosuite.__version__
        )
        for episode in range(known.EPISODES):
            stock.reset()
            actions, states = known.LABELS[1:5] * [1 + episode, 1, 1, 1, 1, 9, 1], []
            for action in actions:
                states.append(stock.sim.get_state().flatten())
                stock.step(action)
            demo = data.create_group(f"demo_{episode}")
            demo["states"], demo["actions"] = states, actions
            demo.attrs["model_file"] = stock.sim.model.get_xml().replace(
                robosuite.__path__[0], "/robosuite"
            )
    _script("conversion.convert_robosuite", "--dataset", path)
    _script("split_train_val", "--dataset", path, "--ratio", "0.34")
    _script(
        *("dataset_states_to_obs", "--dataset", path, "--output_name", "images.hdf5"),
        *("--camera_names", "agentview", "frontview", "--camera_height", "32"),
        *("--camera_width", "32", "--exclude-next-obs", "--compress"),
    )


def read_robomimic(path, out):
    import h5py
    import robomimic
    from robomimic.utils import file_utils, obs_utils
    from robomimic.utils.dataset import SequenceDataset

    with h5py.File(path) as file:
        keys = list(file["data/demo_0/obs"])
    rgb = [key for key in keys if key.endswith("_image")]
    low_dim = [key for key in keys if key not in rgb]
    obs_utils.initialize_obs_utils_with_obs_specs({"obs": {"rgb": rgb, "low_dim": low_dim}})
    newer = {"action_keys": ["actions"], "action_config": {"actions": {"normalization": None}}}
    dataset = SequenceDataset(
        hdf5_path=path,
        obs_keys=keys,
        dataset_keys=["actions", "rewards", "dones"],
        filter_by_attribute="train",
        **({} if robomimic.__version__ < "0.4" else newer),
    )
    items = [dataset[index] for index in range(len(dataset))]
    np.savez(
        out,
        env_name=file_utils.get_env_metadata_from_dataset(path)["env_name"],
        actions=[item["actions"][0] for item in items],
        **{
            f"{when}/{key}": [item[when][key][0] for item in items]
            for when in ("obs", "next_obs")
            for key in keys
        },
    )


def _script(name, *arguments):
    sys.argv[1:] = arguments
    runpy.run_module(f"robomimic.scripts.{name}", run_name="__main__")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
