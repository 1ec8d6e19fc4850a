"""Makes the files of a new format version: `python -m tests.compatibility.make_archive OUT.tar.xz`.

With `--full-frames`, it makes only a dataset and a policy that have full frames and snapshots.
The archive of a released version is never made again.
"""

import json
import shutil
import sys
import tarfile
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from safetensors.torch import save_file

from pes_calibration.intrinsics import Intrinsics, intrinsics_fields, intrinsics_yaml
from pes_calibration.restore.stored_snapshot import for_slot
from pes_models.anchors.anchor_set import build_anchors
from pes_models.config.presets import PRESETS
from pes_models.config.training import TrainingConfig
from pes_models.dataset.episode import Setup
from pes_models.dataset.folder import open_dataset
from pes_models.dataset.reframing import reframed
from pes_models.networks.pretrained import WEIGHTS_VARIABLE
from pes_models.networks.trunk import Trunk
from pes_models.rl.agent_folder import restore_agent
from pes_models.rl.manifest import read_agent
from pes_models.rl.settings import EnvironmentConfig, LearnerConfig, NetworkConfig, RunConfig
from pes_models.rl.train import train_agent
from pes_models.robot.preprocess import Camera
from pes_models.runtime.inference import open_runtime
from pes_models.stitch import stitch_policies
from pes_models.system import variables_set
from pes_models.train.loop import train_policy
from pes_ros.rig.loading import load_rig, rig_path
from pes_sim.rl.environments import open_environment
from tests.support.full_views import LENS, filmed_episode
from tests.support.spot_environments import SPOT
from tests.support.synthetic import make_episode, make_replay, make_setup, write_dataset

# Between them, the two policies hold every decoder and every interface.
POLICIES = {"mlp": ("pes", "linear-sum"), "lstm": ("non-linear-sum", "plain-modular")}
AGENTS = {
    "pieg": {},
    "pieg-moments": {"maps": 2, "blur": 1.0, "critic_norm": True, "action_gain": 3.0},
    "drq": {"encoder": "drq"},
    "rrl": {"encoder": "rrl"},
}
RIG_ADDITIONS = """workspace: {min_m: [0.2, -0.3, 0.05], max_m: [0.7, 0.3, 0.5]}
home: {position_m: [0.4, 0.0, 0.3], quaternion_xyzw: [1, 0, 0, 0]}
"""


def write_datasets(folder):
    cameras = (Camera("front", 32, (80, 0, 480, 480)), Camera("side", 32))
    setup = Setup("reach", cameras, make_setup(reference="target").actions)
    extras = {"joints": np.arange(12.0).reshape(6, 2) / 4}
    episodes = [replace(make_episode(setup, seed, steps=6), extras=extras) for seed in range(3)]
    write_dataset(folder / "demonstrations", episodes)
    faults = {"errors_m": {0: 0.002}, "failures": {2: "blocked"}}
    make_replay(folder / "replays", folder / "demonstrations", **faults)
    return [folder / "demonstrations", folder / "replays"]


def write_trunk(path):
    """Random weights that repeat, so that they compress to almost nothing."""
    weights, pattern = Trunk(frozen=True).state_dict(), np.random.default_rng(0).normal(size=251)
    for name, values in weights.items():
        if values.ndim == 4:
            repeated = np.resize(pattern - pattern.mean(), values.shape) / values[0].numel() ** 0.5
            weights[name] = torch.tensor(repeated, dtype=torch.float32)
    save_file(weights, path)


def write_policies(folder, scratch, datasets):
    anchors = build_anchors(datasets, folder / "anchors.json", count=8)
    small = replace(PRESETS["default"], embedding=8, mlp_width=16, lstm_width=8)
    for decoder, methods in POLICIES.items():
        parts = [scratch / method for method in methods]
        for seed, (method, path, out) in enumerate(zip(methods, datasets, parts, strict=True)):
            config = TrainingConfig(
                preset=small, method=method, decoder=decoder, steps=20, seed=seed
            )
            train_policy(open_dataset(path), anchors, out, config)
        stitch_policies(*parts, 2, folder / decoder)


def write_agents(folder, scratch):
    scene, recipe = (
        EnvironmentConfig(SPOT, 1, 16, "fast"),
        LearnerConfig(4, 1e-2, 1, 5, 10, pooled=False),
    )
    for name, options in AGENTS.items():
        run = RunConfig(scene, NetworkConfig(4, 4, 8, layer=1, **options), recipe, seed=0)
        with closing(open_environment(scene)) as environment:
            train_agent(environment, run, 10, scratch / name)
        shutil.copytree(scratch / name, folder / name)


def agent_actions(path):
    """On three made-up observations, one after another."""
    agent = restore_agent(*read_agent(path))
    ramp = np.arange(3 * 16 * 16 * 3).reshape(3, 16, 16, 3)
    # Some CPUs would use bfloat16, which rounds more coarsely than the comparison allows.
    with mock.patch("pes_models.rl.encoders.fast_dtype", return_value=torch.float32):
        return [agent.act((ramp // step % 256).astype(np.uint8)).tolist() for step in (1, 5, 40)]


def write_set_up(folder):
    (folder / "rig.yaml").write_text(rig_path("ur_servo").read_text() + RIG_ADDITIONS)
    matrix = np.array([[610.5, 0, 321.25], [0, 611.5, 239.75], [0, 0, 1]])
    lens = Intrinsics(640, 480, matrix, np.array([0.1, -0.2, 0.001, 0.002, 0.05]))
    (folder / "intrinsics.yaml").write_text(intrinsics_yaml(lens, "front"))


def actions_of(policy, folder, **options):
    """(T, 7) on the first trajectory, with slot 1 under its first view and slot 2 the moved one."""
    source, replay = (open_dataset(folder / n).episodes[0] for n in ("demonstrations", "replays"))
    shown = replace(source, images={**source.images, **replay.images})
    runtime = open_runtime(folder / policy, **options)
    return [runtime.act(one).tolist() for one in shown.observations(runtime.setup.camera_names)]


def cropped_actions(folder):
    """(T, 7) on the first episode, through the policy's own crop of its full frames."""
    runtime = open_runtime(folder / "cropped", backend="eager")
    episode = reframed(open_dataset(folder / "recorded"), runtime.setup.cameras).episodes[0]
    return [runtime.act(one).tolist() for one in episode.observations()]


def write_full_frames(folder, scratch):
    episodes = [filmed_episode(seed) for seed in range(2)]
    for episode in episodes:
        lens = intrinsics_fields(LENS, "side")
        episode.full_frames["side"] = replace(episode.full_frames["side"], lens=lens)
    dataset = write_dataset(folder / "recorded", episodes)
    anchors = build_anchors([dataset], scratch / "anchors.json", count=8)
    small = replace(PRESETS["default"], embedding=8, mlp_width=16)
    config = TrainingConfig(preset=small, steps=20, crop={"side": (40, 20, 80, 80)}, size=40)
    train_policy(open_dataset(dataset), anchors, folder / "cropped", config, snapshot_of=for_slot)
    return {"cropped": cropped_actions(folder)}


def write_everything(folder, scratch):
    write_policies(folder, scratch, write_datasets(folder))
    write_agents(folder, scratch)
    write_set_up(folder)
    recorded = {"rig": load_rig(folder / "rig.yaml").model_dump(mode="json")}
    for policy in POLICIES:
        recorded[policy] = actions_of(policy, folder, backend="eager")
        recorded[f"{policy}, blind"] = actions_of(policy, folder, backend="eager", blind_slot=2)
    return recorded | {agent: agent_actions(folder / agent) for agent in AGENTS}


def main(out, write):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        folder, trunk = scratch / "files", scratch / "trunk.safetensors"
        write_trunk(trunk)
        with variables_set({WEIGHTS_VARIABLE: str(trunk), "PES_CACHE": name}):
            recorded = write(folder, scratch)
        (folder / "recorded.json").write_text(json.dumps(recorded, indent=1))
        with tarfile.open(out, "x:xz") as archive:
            archive.add(folder, ".")


if __name__ == "__main__":
    main(sys.argv[1], write_full_frames if "--full-frames" in sys.argv[2:] else write_everything)
