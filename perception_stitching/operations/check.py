"""Judge a policy on replayed frames, before it moves an arm."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pes_models.dataset import Dataset, open_dataset
from pes_models.episode import Setup
from pes_models.errors import InputError, require_choice
from pes_models.manifest import read_manifest, read_weights
from pes_models.progress import Progress, silent
from pes_models.verdict import judge, judging_episodes


def check(
    policy: str | Path,
    dataset: str | Path,
    *,
    cameras: Sequence[str] | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """`verdict` is `ok`, `doubtful` or `bad`, and `reasons` says why it is not `ok`.

    `cameras` fill the slots. By default a slot takes its own camera if `dataset` has one of that
    name, and else the one in its position.
    """
    manifest, replays = read_manifest(Path(policy)), open_dataset(Path(dataset))
    manifest.setup.actions.require_same(replays.setup.actions, str(policy), str(dataset))
    cameras = _slot_cameras(manifest.setup, replays, cameras)
    episodes, held_out = judging_episodes(manifest, replays)
    # Imported last, so that a mistake is refused without the wait for torch.
    from pes_models.check import measure_policy
    from pes_models.encodings import offline_policy

    loaded = offline_policy(manifest, read_weights(Path(policy), manifest))
    figures = measure_policy(loaded, episodes, cameras, progress)
    held_out_episodes = len(episodes) if held_out else 0
    verdict, reasons = judge(figures, held_out_episodes)
    slots = enumerate(zip(cameras, figures.blind_motion_errors, strict=True), start=1)
    return {
        "verdict": verdict,
        "reasons": reasons,
        "action_error": figures.action_error,
        "motion_error": figures.motion_error,
        "gripper_error": figures.gripper_error,
        "agreement": figures.agreement,
        "slots": [
            {"slot": slot, "camera": name, "importance": blind_error - figures.motion_error}
            for slot, (name, blind_error) in slots
        ],
        "episodes": len(episodes),
        "held_out_episodes": held_out_episodes,
    }


def _slot_cameras(setup: Setup, dataset: Dataset, names: Sequence[str] | None) -> Sequence[str]:
    available = {camera.name: camera for camera in dataset.setup.cameras}
    if names is None:
        slots = zip(setup.camera_names, [*available, *[None] * len(setup.cameras)], strict=False)
        names = [name for own, other in slots if (name := own if own in available else other)]
    if len(names) != len(setup.cameras) or len(set(names)) < len(names):
        raise InputError(
            f"The policy needs a camera for each of its slots ({', '.join(setup.camera_names)}), "
            f"and {dataset.path} has {', '.join(available)}. Name one for each with --cameras."
        )
    for own, name in zip(setup.cameras, names, strict=True):
        shown = available[require_choice("camera", name, available)]
        if shown.size != own.size:
            raise InputError(
                f"Camera '{name}' has {shown.size} pixels in {dataset.path}, but its slot takes "
                f"{own.size}. Replay at the policy's size, or fit the slot with `pes adapt`."
            )
    return names
