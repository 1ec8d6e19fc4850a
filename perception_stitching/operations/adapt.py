"""Repair a policy for a changed camera, from a few replayed episodes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pes_calibration.restore.stored_snapshot import for_slot
from pes_models.adapt.plan import plan_adaptation, suggest_episodes
from pes_models.config.manifest import read_manifest
from pes_models.dataset.folder import open_dataset
from pes_models.dataset.reframing import reframed
from pes_models.errors import InputError
from pes_models.files.output import Output
from pes_models.files.output_kinds import POLICY
from pes_models.progress import Progress, silent

SUGGESTED_EPISODES = 10


def adapt(
    policy: str | Path,
    dataset: str | Path,
    replays: str | Path | None = None,
    out: str | Path | None = None,
    *,
    slots: Sequence[int] = (),
    cameras: Sequence[str] | None = None,
    episodes: int | None = None,
    seed: int = 0,
    force: bool = False,
    progress: Progress = silent,
    on_curve: Callable[[dict[str, Any]], None] | None = None,
) -> dict[str, Any]:
    """Write `policy` with new encoders in `slots`, fitted on `replays` of its `dataset`.

    `cameras` are the new ones, one for each of `slots`; by default, those in the same positions
    of `replays`. `episodes` limits how many replays are fitted. `suggested` lists the episodes of
    `dataset` to replay next. Without `replays` and `out`, only that is returned, `episodes` long.
    `on_curve` is as for `train`, with the loss alone.
    """
    policy = Path(policy)
    manifest, source = read_manifest(policy), open_dataset(Path(dataset))
    if replays is None and out is None:
        count = SUGGESTED_EPISODES if episodes is None else episodes
        return {"suggested": suggest_episodes(source, count)}
    if replays is None or out is None:
        raise InputError(
            "Adapting needs both the replayed dataset and --out. "
            "Leave out both to see which episodes to replay."
        )
    with Output(out, POLICY, force, [policy, dataset, replays]).writing() as temporary:
        source = reframed(source, manifest.framed(source.setup.cameras))
        replayed = open_dataset(Path(replays))
        plan = plan_adaptation(manifest, source, replayed, slots, cameras, episodes)
        # Imported last, so that a mistake is refused without the wait for torch.
        from perception_stitching.reports.curve_plot import store_curves
        from pes_models.adapt.adaptation import adapt_policy

        result = adapt_policy(policy, plan, temporary, seed, progress, for_slot, on_curve)
        store_curves(result.curves, temporary)
    return {
        "path": str(out),
        "id": result.manifest.id,
        "cameras": list(plan.setup.camera_names),
        "action_error": result.action_error,
        "original_action_error": result.original_action_error,
        "episodes": len(plan.fitted),
        "held_out_episodes": len(plan.held_out),
        "dropped_frames": sum(int((pair.weights == 0).sum()) for pair in plan.fitted),
        "suggested": suggest_episodes(source, SUGGESTED_EPISODES, plan.fitted),
    }
