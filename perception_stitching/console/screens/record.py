"""The Record screen. Its buttons and its steering are the scenario's."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter

from perception_stitching.console.desk import TheDesk
from pes_models.dataset.folder import episode_paths

router = APIRouter(prefix="/record")


@router.get("/dataset")
def dataset(desk: TheDesk) -> dict[str, Any]:
    """The dataset that is being recorded into, its newest episode, and whether that failed."""
    from perception_stitching.console.episode_cache import read_all

    out = desk.folder.path(str(Path(desk.running().arguments.get("out", "")).expanduser()))
    paths = episode_paths(out)
    last = paths[-1].name if paths else None
    newest, _ = read_all(paths[-1:], desk.folder)
    failed = any(episode.success is False for episode in newest.values())
    return {"name": desk.folder.name(out), "episodes": len(paths), "last": last, "failed": failed}
