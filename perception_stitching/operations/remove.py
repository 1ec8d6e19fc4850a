"""Take episodes out of a dataset, without deleting them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pes_models.anchors.anchor_set import AnchorSet, check_anchors
from pes_models.anchors.search import find_anchor_sets
from pes_models.dataset.editing import KnownIds, named_episodes, set_aside
from pes_models.dataset.episode import Episode
from pes_models.dataset.folder import Dataset, episode_paths, read_episodes
from pes_models.errors import InputError
from pes_models.files.lfs import require_fetched
from pes_models.files.storage import lies_within


def remove(
    episodes: str | Path | Sequence[str | Path],
    *,
    anchors: Sequence[str | Path] = (),
    ids: KnownIds | None = None,
    within: Path | None = None,
) -> dict[str, Any]:
    """Move these episode files of one dataset into its folder `removed`.

    `warnings` names each anchor set that suffers, of `anchors` and those in the dataset,
    above it or in the present folder. With `ids`, by file name, a file that holds another
    episode is refused. No anchor set is sought and no link followed outside the folder `within`.
    """
    dataset, files = named_episodes(episodes)
    require_fetched(*(file for file in files if lies_within(file, within)))
    anchor_sets = find_anchor_sets([dataset], [Path(path) for path in anchors], within)
    before = read_episodes(dataset, within=within)[0] if anchor_sets else {}
    removed = set_aside(*files, ids=ids)
    return {
        "path": str(dataset),
        "removed": [str(file) for file in removed],
        "episodes": len(episode_paths(dataset)),
        "anchor_sets": [str(path) for path in anchor_sets],
        "warnings": [
            f"The anchor set {path} {harm}"
            for path, anchor_set in anchor_sets.items()
            for harm in _harm(anchor_set, dataset, before, files)
        ],
    }


def _harm(
    anchors: AnchorSet, dataset: Path, before: Mapping[Path, Episode], removed: Sequence[Path]
) -> Iterator[str]:
    wanted = anchors.steps_by_episode().keys()
    gone = {before[file].source_id for file in removed if file in before and before[file].usable}
    rest = Dataset(dataset, tuple(one for file, one in before.items() if file not in removed))
    if wanted.isdisjoint(episode.source_id for episode in before.values()):
        return
    # A damaged file does not tell its id, so it may be any episode that is missing.
    unknown = any(file not in before for file in removed)
    suspects = wanted - rest.by_source().keys() if unknown else set()
    lost = (wanted & gone) | suspects
    if lost and not _fits(anchors, rest):
        count = sum(name in lost for name, _ in anchors.frames)
        yield (
            f"has {count} of its {len(anchors)} anchors in episodes that {dataset} now lacks. "
            "Those anchors are lost, so `pes train` will refuse the two together. Put the episodes "
            "back or replay them again, or choose new anchors with `pes anchors` and train again "
            "every policy to be stitched."
        )
    elif any(anchors.positions.get(one.id, at) != at for at, one in enumerate(rest.episodes)):
        yield (
            "loses no anchor, but messages will give its episodes' old positions. "
            f"Look up their ids with `pes info {dataset} --list`."
        )


def _fits(anchors: AnchorSet, dataset: Dataset) -> bool:
    try:
        check_anchors(anchors, dataset)
    except InputError:
        return False
    return True
