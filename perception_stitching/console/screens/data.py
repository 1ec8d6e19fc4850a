"""The routes behind the Data screen."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from perception_stitching.console.catalogue import Catalogue
from perception_stitching.console.desk import Desk, TheDesk
from pes_models.errors import InputError
from pes_models.files.output_kinds import REMOVED_FOLDER

router = APIRouter(prefix="/data")
_catalogue = lru_cache(maxsize=16)(Catalogue)


class Chosen(BaseModel):
    """An episode as a viewer saw it. `id` is None if the file could not be read."""

    dataset: str
    file: str
    id: str | None


class Labelled(Chosen):
    label: str


@router.get("/episodes")
def episodes(desk: TheDesk, dataset: str, since: int = 0, first: str = "") -> Response:
    path = desk.folder.path(dataset)
    if not path.is_dir():
        raise InputError(f"There is no dataset '{dataset}' in {desk.folder.root}.")
    return JSONResponse(_catalogue(path, desk.folder.root).look(since, first))


@router.post("/relabel")
def relabel(desk: TheDesk, chosen: Labelled) -> dict[str, Any]:
    from perception_stitching.operations.relabel import relabel

    file = _file(desk, chosen, followed=True)
    return relabel(file, chosen.label, ids={file.name: chosen.id})


@router.post("/set-aside")
def set_aside(desk: TheDesk, chosen: Chosen) -> dict[str, Any]:
    from perception_stitching.operations.remove import remove

    file = _file(desk, chosen)
    desk.folder.path(str(file.parent / REMOVED_FOLDER))
    return remove(file, ids={file.name: chosen.id}, within=desk.folder.root)


@router.post("/bring-back")
def bring_back(desk: TheDesk, chosen: Chosen) -> dict[str, Any]:
    from perception_stitching.operations.bring_back import bring_back

    file = _file(desk, chosen)
    desk.folder.path(str(file.parent.parent))
    return bring_back(file, ids={file.name: chosen.id})


def _file(desk: Desk, chosen: Chosen, followed: bool = False) -> Path:
    """A link that is only moved, and not read, may lead anywhere."""
    name = Path(chosen.dataset, chosen.file)
    if followed or chosen.id:
        desk.folder.path(str(name))
    return desk.folder.path(str(name.parent)) / name.name
