"""The Record screen. Its buttons and its steering are the scenario's."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter

from perception_stitching.console.desk import TheDesk
from pes_models.dataset.folder import episode_paths

router = APIRouter(prefix="/record")


@router.get("/dataset")
def dataset(desk: TheDesk) -> dict[str, Any]:
    """The dataset that is being recorded into, and its newest episode."""
    out = desk.folder.path(str(Path(desk.running().arguments.get("out", "")).expanduser()))
    paths = episode_paths(out)
    last = paths[-1].name if paths else None
    return {"name": desk.folder.name(out), "episodes": len(paths), "last": last}
