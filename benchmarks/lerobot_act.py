"""A LeRobot ACT policy, trained by LeRobot on our export of Lift, behind the gate and over DDS.

python -m benchmarks.lerobot_act WORK --python LEROBOT_PYTHON [--steps N] [--trials N]

That Python needs lerobot 0.4, msgpack and websockets. Each stage does only what WORK still lacks,
and more --steps train on from the last checkpoint. The trials run in lockstep, on unseen
placements: at home, with agentview turned by 50 degrees, with that view restored, and with it held
at its snapshot. Then `pes eval` compares no delay with 300 ms, as benchmarks.inference_delay does.

To suit a CPU, the images have 84 pixels, the transformer is small, and there is no VAE. The trunk
starts from torchvision's ImageNet weights, taken from timm's copy.
"""

import argparse
import json
import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import perception_stitching as pes
from benchmarks.inference_delay import compare
from benchmarks.study import made
from perception_stitching.reports.trial_table import trial_table
from pes_models.dataset.folder import episode_paths
from pes_models.system import cpu_info
from tests.support.graph.pipeline import deploy

HOME, MOVED = ["frontview", "agentview"], ["frontview", "agentview+orbit50"]
ACT = {
    "type": "act",
    "device": "cpu",
    "push_to_hub": "false",
    "chunk_size": 16,
    "n_action_steps": 4,
    "dim_model": 256,
    "dim_feedforward": 512,
    "n_encoder_layers": 2,
    "use_vae": "false",
    "optimizer_lr": 2e-4,
    "optimizer_lr_backbone": 3e-5,
}
BATCH, SAVED_EVERY = 16, 250


def environment(work: Path) -> dict[str, str]:
    """For LeRobot, which must see none of our packages, and needs no network."""
    own = {"HF_HOME": str(work / "hub"), "TORCH_HOME": str(work / "torch"), "PYTHONPATH": ""}
    precision = "bf16" if "avx512_bf16" in cpu_info("flags") else "no"
    return os.environ | own | {"HF_HUB_OFFLINE": "1", "ACCELERATE_MIXED_PRECISION": precision}


def fetch_trunk(file: Path) -> None:
    """As torchvision's cache has it. The pickle is written here, from a safetensors file."""
    import torch
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    file.parent.mkdir(parents=True, exist_ok=True)
    weights = load_file(hf_hub_download("timm/resnet18.tv_in1k", "model.safetensors"))
    torch.save(weights, file.with_suffix(".part"))
    file.with_suffix(".part").replace(file)


def train(work: Path, python: str, episodes: int, steps: int) -> Path:
    """The checkpoint after so many steps."""
    run = work / "run"
    if (checkpoint := run / f"checkpoints/{steps:06d}").exists():
        return checkpoint
    demos = made(work / "demos", lambda to: pes.collect(to, cameras=HOME, episodes=episodes))
    export = made(work / "export", lambda to: pes.export(demos, to, format="lerobot"))
    made(work / "torch/hub/checkpoints/resnet18-f37072fd.pth", fetch_trunk)
    if (last := run / "checkpoints/last/pretrained_model/train_config.json").exists():
        options = {"resume": "true", "config_path": last}
    else:
        options = {f"policy.{name}": value for name, value in ACT.items()}
        options |= {"dataset.repo_id": "local/lift", "dataset.root": export, "output_dir": run}
        options |= {"batch_size": BATCH, "num_workers": 0, "save_freq": SAVED_EVERY, "seed": 0}
    options |= {"steps": steps, "log_freq": min(max(steps // 4, 1), 100)}
    flags = [f"--{name}={value}" for name, value in options.items()]
    command = [python, "-m", "lerobot.scripts.lerobot_train", *flags]
    subprocess.run(command, env=environment(work), cwd=work, check=True)
    return checkpoint


@contextmanager
def served(work: Path, python: str, checkpoint: Path, policy: Path) -> Iterator[None]:
    """Meanwhile, `policy` describes a running server."""
    serve = shlex.split(pes.describe(checkpoint, policy, force=True)["serve"])
    command = [python, *serve[1:-1], "0"]
    with subprocess.Popen(command, env=environment(work), stdout=subprocess.PIPE) as server:
        try:
            address = next(line for line in server.stdout if line.startswith(b"Serving"))
            pes.describe(checkpoint, policy, port=int(address.rpartition(b":")[2]), force=True)
            yield
        finally:
            server.kill()


def conditions(work: Path, policy: Path) -> dict[str, dict[str, object]]:
    """The arguments of `deploy` for each."""
    made(policy / "snapshot", lambda to: pes.snapshot(to, task="lift", cameras=HOME))
    new = made(work / "moved", lambda to: pes.snapshot(to, task="lift", cameras=MOVED))
    restoration = made(work / "restoration", lambda to: pes.relocate(policy, new, to, force=True))
    moved = {"cameras": ",".join(MOVED)}
    return {
        "home": {},
        "restored": moved | {"restoration": str(restoration)},
        "unrepaired": moved,
        "blind": {"blind": 2},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--python", required=True, help="The Python that has LeRobot.")
    parser.add_argument("--episodes", type=int, default=150, help="Demonstrations.")
    parser.add_argument("--steps", type=int, default=4000, help="Of training.")
    parser.add_argument("--trials", type=int, default=50, help="In each condition.")
    parser.add_argument("--only", nargs="+", help="Of home, restored, unrepaired, blind and delay.")
    given = parser.parse_args()
    work, python = given.work.resolve(), os.path.abspath(given.python)
    work.mkdir(parents=True, exist_ok=True)
    checkpoint = train(work, python, given.episodes, given.steps)
    policy, folder = work / "policy", work / f"after_{given.steps}"
    with served(work, python, checkpoint, policy):
        for name, arguments in conditions(work, policy).items():
            if name in (given.only or [name]):
                trials = deploy(policy, folder / name, given.trials, 0.0, rig="sim", **arguments)
                (row,) = trial_table(dict(zip(episode_paths(folder / name), trials, strict=True)))
                kept = {key: row[key] for key in ("successes", "trials", "repair", "not_counted")}
                print(f"{name}: {json.dumps(kept)}", flush=True)
        if "delay" in (given.only or ["delay"]):
            compare(policy, folder, given.trials)


if __name__ == "__main__":
    main()
