"""Judge a policy on replayed frames, before it moves an arm."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pes_models.config.manifest import read_manifest, read_weights
from pes_models.dataset.folder import open_dataset
from pes_models.dataset.reframing import reframed
from pes_models.errors import InputError
from pes_models.evaluation.check_record import record_verdict
from pes_models.evaluation.verdict import judge, judging_episodes, motion_limits
from pes_models.progress import Progress, silent
from pes_models.robot.slots import assign_cameras


def check(
    policy: str | Path,
    dataset: str | Path,
    *,
    cameras: Sequence[str] | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Judge a policy: `verdict` is `ok`, `doubtful` or `bad`, with the `reasons` if not `ok`.

    `cameras` fill the slots. Without them, `dataset` must have each slot's own camera. The
    verdict is kept in the policy's folder, for the camera monitor, or `not_kept` says why not.
    """
    manifest, replays = read_manifest(Path(policy)), open_dataset(Path(dataset))
    manifest.setup.actions.require_same(replays.setup.actions, str(policy), str(dataset))
    replays = reframed(replays, manifest.framed(replays.setup.cameras, cameras))
    cameras = assign_cameras(manifest.setup.cameras, replays.setup.cameras, str(dataset), cameras)
    episodes, held_out = judging_episodes(manifest, replays)
    # Imported last, so that a mistake is refused without the wait for torch.
    from pes_models.evaluation.check import measure_policy
    from pes_models.evaluation.encodings import offline_policy

    loaded = offline_policy(manifest, read_weights(Path(policy), manifest))
    figures = measure_policy(loaded, episodes, cameras, progress)
    held_out_episodes = len(episodes) if held_out else 0
    limits = motion_limits(manifest)
    verdict, reasons = judge(figures, held_out_episodes, limits)
    not_kept = None
    try:
        record_verdict(Path(policy), manifest, verdict, Path(dataset))
    except (InputError, OSError) as error:
        not_kept = str(error)
    slots = enumerate(zip(cameras, figures.blind_motion_errors, strict=True), start=1)
    return {
        "verdict": verdict,
        "reasons": reasons,
        "action_error": figures.action_error,
        "motion_error": figures.motion_error,
        "ok_motion_error": limits[0],
        "bad_motion_error": limits[1],
        "gripper_error": figures.gripper_error,
        "agreement": figures.agreement,
        "slots": [
            {"slot": slot, "camera": name, "importance": blind_error - figures.motion_error}
            for slot, (name, blind_error) in slots
        ],
        "episodes": len(episodes),
        "held_out_episodes": held_out_episodes,
        "not_kept": not_kept,
    }
