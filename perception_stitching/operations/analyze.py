"""Compare two policies' encoders on the same states."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from perception_stitching.reports.paired_frames import choose_frames
from pes_models.anchors.anchor_set import AnchorSet, read_anchors
from pes_models.anchors.search import find_anchor_sets
from pes_models.config.manifest import Manifest, read_manifest, read_weights
from pes_models.dataset.folder import Dataset, open_dataset
from pes_models.dataset.pairing import pair_episodes
from pes_models.dataset.reframing import reframed
from pes_models.errors import InputError, require_choice
from pes_models.evaluation.latent_distances import latent_distances
from pes_models.files.output import Output
from pes_models.files.output_kinds import ANALYSIS
from pes_models.files.video import write_png
from pes_models.progress import Progress, silent
from pes_models.robot.preprocess import Camera

REPORT_FILE = "analysis.json"


def analyze(
    first: str | Path,
    second: str | Path,
    dataset: str | Path,
    replays: str | Path,
    out: str | Path,
    *,
    slot: int,
    cameras: Sequence[str] | None = None,
    anchors: str | Path | None = None,
    episodes: int = 20,
    force: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Show `dataset` to the `first` policy's encoder in `slot`, and `replays` to the `second`'s.

    The two datasets may be one. `cameras` names one in each; by default, each encoder's own.
    `anchors` is looked for in and beside the datasets. `out` gets the report and its `pictures`.
    """
    policies, out = [Path(first), Path(second)], Path(out)
    manifests = [read_manifest(path) for path in policies]
    index = _shared_slot(manifests, policies, slot)
    datasets = [open_dataset(Path(path)) for path in (dataset, replays)]
    for side, (manifest, data) in enumerate(zip(manifests, datasets, strict=True)):
        # The other slots get no camera.
        named = [""] * index + [*(cameras or ())[side:], manifest.setup.camera_names[index]][:1]
        datasets[side] = reframed(data, manifest.framed(data.setup.cameras, named))
    views = _cameras([one.setup.cameras[index] for one in manifests], datasets, cameras)
    names = [view.name for view in views]
    anchor_set = _anchor_set(manifests[0].encoders[index].anchor_set, datasets, anchors)
    pairs = pair_episodes(*datasets)
    frames = choose_frames(pairs, episodes, anchor_set)
    with Output(out, ANALYSIS, force, [*policies, dataset, replays, anchors]).writing() as folder:
        # Imported last, so that a mistake is refused without the wait for torch.
        from perception_stitching.reports.comparison import compare
        from perception_stitching.reports.latent_plot import latent_plot
        from perception_stitching.reports.paired_pictures import anchor_sheet, keypoint_sheet
        from pes_models.evaluation.encodings import offline_policy

        encoders = [
            offline_policy(manifest, read_weights(path, manifest)).encoders[index]
            for path, manifest in zip(policies, manifests, strict=True)
        ]
        found = compare(encoders, views, frames, progress)
        own, phases = found.probes[0].outputs, [chosen.phases for chosen in frames]
        panels = {
            f"First encoder\n{names[0]}": np.vstack(own),
            f"Second encoder\n{names[1]}": np.vstack(found.replacements["plain"]),
            f"Second encoder, aligned\n{names[1]}": np.vstack(found.replacements["aligned"]),
        }
        figure, variance_shown = latent_plot(panels, np.concatenate(phases))
        folder.mkdir()
        figure.savefig(folder / "pca.png", dpi=110)
        write_png(keypoint_sheet(frames, names, found.probes), folder / "keypoints.png")
        sheet = anchor_sheet(pairs, names, anchor_set) if anchor_set else None
        if sheet is not None:
            write_png(sheet, folder / "anchors.png")
        report = {
            "path": str(out),
            "policies": [manifest.id for manifest in manifests],
            "slot": slot,
            "cameras": names,
            "episodes": len(frames),
            "frames": sum(map(len, phases)),
            "distances": {
                name: latent_distances(own, outputs, phases)
                for name, outputs in found.replacements.items()
            },
            "pca_variance_shown": variance_shown,
            "pictures": sorted(path.name for path in folder.iterdir()),
            "warnings": [] if sheet is not None else [_why_no_anchor_sheet(anchor_set)],
        }
        (folder / REPORT_FILE).write_text(json.dumps(report, indent=2) + "\n")
    return report


def _shared_slot(manifests: Sequence[Manifest], policies: Sequence[Path], slot: int) -> int:
    index, _ = (manifest.slot_index(slot) for manifest in manifests)
    old, new = (manifest.encoders[index].anchor_set for manifest in manifests)
    if old != new:
        raise InputError(
            f"The anchor sets differ: {policies[0]} has {old} and {policies[1]} has {new}, so "
            "their outputs mean different things. Train both policies with the same anchor file."
        )
    return index


def _cameras(
    own: Sequence[Camera], datasets: Sequence[Dataset], names: Sequence[str] | None
) -> list[Camera]:
    if names is not None and len(names) != 2:
        raise InputError("--cameras takes two names, one for each encoder, such as front,moved.")
    chosen = []
    for side, (trained, dataset) in enumerate(zip(own, datasets, strict=True)):
        available = {camera.name: camera for camera in dataset.setup.cameras}
        if names is None and trained.name not in available:
            raise InputError(
                f"The {('first', 'second')[side]} encoder's camera, '{trained.name}', is not in "
                f"{dataset.path}, which has {', '.join(available)}. Give each policy's dataset, in "
                "the policies' order, or choose with --cameras."
            )
        camera = available[
            require_choice("camera", names[side] if names else trained.name, available)
        ]
        if camera.size != trained.size:
            raise InputError(
                f"Camera '{camera.name}' has {camera.size} pixels in {dataset.path}, but its "
                f"encoder takes {trained.size}. Replay at that size."
            )
        chosen.append(camera)
    return chosen


def _anchor_set(
    wanted: str, datasets: Sequence[Dataset], path: str | Path | None
) -> AnchorSet | None:
    if path is None:
        nearby = find_anchor_sets([dataset.path for dataset in datasets]).values()
        return next((anchors for anchors in nearby if anchors.id == wanted), None)
    anchors = read_anchors(Path(path))
    if anchors.id != wanted:
        raise InputError(
            f"{path} is the anchor set {anchors.id}, but the encoders have {wanted}. "
            "Give the file that they were trained with."
        )
    return anchors


def _why_no_anchor_sheet(anchors: AnchorSet | None) -> str:
    if anchors:
        return "There is no anchors.png, since the paired episodes hold none of the anchors."
    return (
        "The encoders' anchor file is not beside the datasets, so there is no anchors.png, and "
        "anchor frames may flatter the aligned distances. Name it with --anchors."
    )
