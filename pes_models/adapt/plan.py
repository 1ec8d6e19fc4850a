"""What an adaptation will learn from. Every mistake in it is refused here, without torch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pes_models.adapt.coverage import covering_order
from pes_models.config.manifest import Manifest
from pes_models.dataset.episode import Setup
from pes_models.dataset.exclusion import exclusion_reason
from pes_models.dataset.folder import Dataset
from pes_models.dataset.pairing import Pair, pair_episodes
from pes_models.dataset.reframing import reframed
from pes_models.dataset.split import is_held_out
from pes_models.dataset.stored_images import view_ids
from pes_models.errors import InputError, require_choice
from pes_models.robot.slots import require_distinct

HELD_OUT_EPISODES = 10


@dataclass(frozen=True, eq=False)
class AdaptPlan:
    """The episodes to fit on, and a `setup` with new cameras in the slots `indices` (from 0).

    `from_replay` says for each slot whether its old encoder reads the replay, not the source.
    """

    setup: Setup
    indices: tuple[int, ...]
    from_replay: tuple[bool, ...]
    fitted: tuple[Pair, ...]
    held_out: tuple[Pair, ...]


def plan_adaptation(
    manifest: Manifest,
    source: Dataset,
    replays: Dataset,
    slots: Sequence[int],
    cameras: Sequence[str] | None = None,
    episodes: int | None = None,
) -> AdaptPlan:
    """Plan an adaptation. Of more replays than `episodes`, it fits those that cover the rest.

    The validation split is never fitted, so that `pes check` can judge on it.
    """
    indices = tuple(map(manifest.slot_index, slots))
    if not indices or len(set(indices)) < len(indices):
        raise InputError("Name each slot whose camera changed once, as in --slot 2.")
    manifest.setup.actions.require_same(source.setup.actions, "the policy", str(source.path))
    pairs = pair_episodes(source, replays)
    setup = _new_setup(manifest, replays, indices, cameras)
    framed = reframed(replays, manifest.framed(replays.setup.cameras, setup.camera_names))
    if framed is not replays:
        return plan_adaptation(manifest, source, framed, slots, cameras, episodes)
    from_replay = []
    for index, camera in enumerate(manifest.setup.cameras):
        fault = _why_unseen(manifest, index, source)
        if fault and (index in indices or camera not in replays.setup.cameras):
            raise InputError(fault)
        from_replay.append(fault is not None)
    valid = [pair for pair in pairs if is_held_out(pair.source) or is_held_out(pair.replay)]
    pairs = [pair for pair in pairs if pair not in valid]
    if not pairs:
        raise InputError(
            f"Every usable replay in {replays.path} is in the validation split, which is never "
            "fitted. Replay the episodes that `pes adapt POLICY DATASET` suggests."
        )
    if episodes is not None and not 1 <= episodes <= len(pairs):
        outside = " outside the validation split" if valid else ""
        raise InputError(
            f"Cannot fit on {episodes} episodes: {replays.path} has {len(pairs)} usable "
            f"replays{outside}. Ask for at least 1 and at most that many."
        )
    fitted = pairs
    if episodes:
        chosen = covering_order([pair.source for pair in pairs], episodes)
        fitted = [pairs[number] for number in sorted(chosen)]
    spare = [*valid, *(pair for pair in pairs if pair not in fitted)]
    held_out = [pair for pair in spare if not exclusion_reason(pair.source)][:HELD_OUT_EPISODES]
    return AdaptPlan(setup, indices, tuple(from_replay), tuple(fitted), tuple(held_out))


def suggest_episodes(source: Dataset, count: int, done: Sequence[Pair] = ()) -> list[int]:
    """Positions in `source` of the episodes to replay next, the most useful first."""
    if count < 1:
        raise InputError(f"Cannot suggest {count} episodes. Ask for at least 1.")
    replayed = [pair.source for pair in done]
    usable = [
        episode
        for episode in source.by_source().values()
        if episode in replayed or not (exclusion_reason(episode) or is_held_out(episode))
    ]
    if not usable:
        raise InputError(
            f"{source.path} holds only failed or gappy episodes, or those of the validation "
            "split. Name the demonstrations."
        )
    order = covering_order(usable, count, [*map(usable.index, replayed)])
    return [source.episodes.index(usable[number]) for number in order]


def _new_setup(
    manifest: Manifest, replays: Dataset, indices: Sequence[int], names: Sequence[str] | None
) -> Setup:
    available = {camera.name: camera for camera in replays.setup.cameras}
    if names is None:
        if max(indices) >= len(available):
            raise InputError(
                f"{replays.path} has no camera in position {max(indices) + 1}. "
                f"Name the new camera with --cameras. It has: {', '.join(available)}."
            )
        names = [replays.setup.camera_names[index] for index in indices]
        for index, name in zip(indices, names, strict=True):
            own = manifest.setup.camera_names[index]
            if own != name and own in available:
                raise InputError(
                    f"Slot {index + 1}'s new camera could be '{own}', by its name, or '{name}', by "
                    f"its position in {replays.path}. Name it with --cameras."
                )
    if len(names) != len(indices):
        raise InputError(
            f"{len(names)} cameras were named for {len(indices)} slots. Name one for each --slot."
        )
    cameras = list(manifest.setup.cameras)
    for index, name in zip(indices, names, strict=True):
        cameras[index] = available[require_choice("camera", name, available)]
    setup = replace(manifest.setup, cameras=tuple(cameras))
    require_distinct(setup.camera_names, "Name the new camera with --cameras.")
    return setup


def _why_unseen(manifest: Manifest, index: int, source: Dataset) -> str | None:
    """Why `source` does not show the view that a slot's encoder knows, if it does not."""
    camera, spec = manifest.setup.cameras[index], manifest.encoders[index]
    remedy = "Give the dataset that the policy was trained on, and the policy as it was trained."
    if camera not in source.setup.cameras:
        return (
            f"{source.path} lacks slot {index + 1}'s camera '{camera.name}' with the policy's "
            f"size and crop. It has: {', '.join(source.setup.camera_names)}. {remedy}"
        )
    # A moved camera keeps its name, so only the pictures tell the two views apart.
    seen = set(spec.fitted_on.values())
    if spec.replaced and seen and seen.isdisjoint(view_ids(source.episodes, camera.name).values()):
        return (
            f"Slot {index + 1} was already adapted or stitched to another view of "
            f"'{camera.name}' than {source.path} shows. {remedy}"
        )
    return None
