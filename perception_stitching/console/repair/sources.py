"""Finds, in the console's folder, what a policy was made from. Ids decide, so renaming is safe."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from perception_stitching.console.folder import Kind, WorkFolder
from pes_models.anchors.anchor_set import read_anchors
from pes_models.config.manifest import Manifest, read_manifest
from pes_models.dataset.episode_file import read_episode
from pes_models.dataset.folder import episode_paths
from pes_models.dataset.stored_images import view_ids
from pes_models.errors import InputError

_EPISODES_ASKED = 5


def as_trained(folder: WorkFolder, policy: Path, slots: Sequence[int]) -> Path:
    """The policy from before those slots were repaired, since their old encoders teach the new."""
    manifest, by_id = read_manifest(policy), {}
    for path in _stored(folder, "policy"):
        with suppress(InputError, OSError):
            by_id[read_manifest(path).id] = path
    while repaired := [one for slot in slots if (one := manifest.encoders[slot - 1]).replaced]:
        parent = repaired[0].origin.get("stitched_into") or repaired[0].origin.get("adapted_from")
        if (found := by_id.pop(str(parent), None)) is None:
            raise InputError(
                f"{policy.name} is a repair already, and the policy that it was made from is not "
                "in the console's folder. Copy that here."
            )
        policy, manifest = found, read_manifest(found)
    return policy


def demonstrations(folder: WorkFolder, manifest: Manifest, slot: int) -> Path:
    """The dataset that a slot learnt from. Its replays have the same ids, but other pictures."""
    spec, camera = manifest.encoders[slot - 1], manifest.setup.camera_names[slot - 1]
    name = spec.origin.get("dataset")
    for path in sorted(_stored(folder, "dataset"), key=lambda path: path.name != name):
        with suppress(InputError, OSError):
            for episode in map(read_episode, episode_paths(path)[:_EPISODES_ASKED]):
                if camera not in episode.images or episode.source_id not in spec.fitted_on:
                    continue
                # With another crop in training, only the name is left to tell by.
                if (
                    path.name == name
                    or view_ids([episode], camera).items() <= spec.fitted_on.items()
                ):
                    return path
    raise InputError(
        f"The demonstrations that the policy learnt from ({name}) are not in the console's "
        "folder. Copy them here."
    )


def anchor_file(folder: WorkFolder, manifest: Manifest, slot: int) -> Path:
    for path in _stored(folder, "anchors"):
        with suppress(InputError, OSError):
            if read_anchors(path).id == manifest.encoders[slot - 1].anchor_set:
                return path
    raise InputError("The policy's anchor file is not in the console's folder. Copy it here.")


def _stored(folder: WorkFolder, kind: Kind) -> Iterator[Path]:
    """Those with a link that leads out of the folder do not count."""
    for item in folder.items():
        with suppress(InputError, OSError):
            if item.kind == kind:
                yield folder.whole(item.name)
