"""The Set up screen's routes: a rig's checks, its crops, and teaching it."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Query, Response

from perception_stitching.console.desk import TheDesk
from perception_stitching.console.screens import Text

router = APIRouter(prefix="/setup")
Crop = tuple[int, int, int, int] | None


def _open(desk: TheDesk, rig: str) -> Any:
    from perception_stitching.console.setup.open_rig import OpenRig

    return OpenRig(desk, rig)


TheRig = Annotated[Any, Depends(_open)]
"""The `OpenRig` that the query names. Its code is loaded late, so that the server starts soon."""


@router.post("/new")
def new(desk: TheDesk, shipped: Text, name: Text) -> str:
    from perception_stitching.console.setup.open_rig import copy_shipped

    return copy_shipped(desk.folder, shipped, name)


@router.get("/look")
def look(opened: TheRig) -> dict[str, Any]:
    return opened.look()


@router.get("/picture")
def picture(opened: TheRig, camera: str) -> Response:
    return Response(opened.picture(camera), media_type="image/jpeg")


@router.get("/preview")
def preview(opened: TheRig, camera: str, crop: Annotated[Crop, Query()] = None) -> Response:
    return Response(opened.preview(camera, crop), media_type="image/png")


@router.get("/unfitted")
def unfitted(opened: TheRig, camera: str, crop: Annotated[Crop, Query()] = None) -> list[str]:
    return opened.unfitted(camera, crop)


@router.post("/crop")
def save_crop(
    opened: TheRig,
    camera: Text,
    crop: Annotated[Crop, Body()] = None,
    replaced: Annotated[Crop, Body()] = None,
) -> None:
    opened.save_crop(camera, crop, replaced)


@router.post("/lesson/begin")
def begin_lesson(opened: TheRig) -> None:
    opened.begin_lesson()


@router.post("/lesson/answer")
def answer(desk: TheDesk, number: Annotated[int, Body(embed=True)]) -> None:
    desk.setting_up.answer(number)


@router.post("/lesson/save")
def save_lesson(desk: TheDesk) -> None:
    desk.setting_up.save_lesson()


@router.post("/lesson/end")
def end_lesson(desk: TheDesk) -> None:
    desk.setting_up.end_lesson()
