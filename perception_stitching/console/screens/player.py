"""The routes behind the episode player, which several screens use."""

import struct
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse

from perception_stitching.console.desk import Desk, TheDesk
from pes_models.dataset.episode import Episode
from pes_models.dataset.episode_file import read_episode
from pes_models.errors import InputError
from pes_models.files.storage import FileStamp, file_stamp

router = APIRouter(prefix="/player")
_MOST_STEPS = 32


@router.get("/timeline")
def timeline(desk: TheDesk, dataset: str, file: str) -> Response:
    from perception_stitching.reports import playback

    return JSONResponse(playback.timeline(_episode(desk, dataset, file)))


@router.get("/frames")
def frames(
    desk: TheDesk,
    dataset: str,
    file: str,
    id: str,
    start: int,
    count: Annotated[int, Query(ge=1, le=_MOST_STEPS)],
) -> Response:
    """Camera by camera, each step's JPEG after its length as a little-endian uint32."""
    from perception_stitching.reports import playback

    episode = _episode(desk, dataset, file)
    if episode.id != id:
        raise InputError(f"{file} now holds another episode. Open it again.")
    parts = (
        struct.pack("<I", len(jpeg)) + jpeg
        for camera in episode.setup.camera_names
        for jpeg in playback.jpegs(episode, camera, start, start + count)
    )
    return Response(b"".join(parts), media_type="application/octet-stream")


def _episode(desk: Desk, dataset: str, file: str) -> Episode:
    path = desk.folder.path(str(Path(dataset, file)))
    if not path.is_file():
        raise InputError(f"{file} is not in {dataset}. It may have been set aside.")
    return _read(path, file_stamp(path))


@lru_cache(maxsize=16)
def _read(path: Path, _: FileStamp) -> Episode:
    return read_episode(path)
