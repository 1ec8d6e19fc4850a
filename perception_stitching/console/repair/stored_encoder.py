"""The policy that puts a stored encoder to use."""

from pathlib import Path

from perception_stitching.console.folder import WorkFolder
from perception_stitching.console.repair.plans import free_stem
from pes_models.config.manifest import Manifest, encoder_file, read_manifest
from pes_models.stitch import stitch_policies


def with_encoder(folder: WorkFolder, active: Path, donor: Path, slot: int) -> Path:
    """The donor itself, if it differs in nothing else, as a policy does from its own repair."""
    old, new = read_manifest(active), read_manifest(donor)
    if old.setup == new.setup and _others(old, slot) == _others(new, slot):
        return donor
    out = Path(f"{free_stem(folder, active)}-stitched")
    stitch_policies(active, donor, slot, out, camera_name=old.setup.camera_names[slot - 1])
    return out


def _others(manifest: Manifest, slot: int) -> list[str]:
    return [manifest.checksums[name] for name in manifest.files if name != encoder_file(slot)]
