"""The Repair screen. Putting a camera back and restoring its view need only the nodes' services."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body

from perception_stitching.console.desk import TheDesk
from perception_stitching.console.repair.ways import Way
from perception_stitching.console.screens import Text
from pes_models.errors import InputError, require_choice

router = APIRouter(prefix="/repair")
ByReplays = Literal["adapt", "stitch"]
SHIFTS = {"knock": "+pan5+tilt-2", "orbit": "+orbit50", "back": ""}


@router.get("/plan")
def plan(desk: TheDesk, way: ByReplays) -> dict[str, Any]:
    planned = desk.repair.plan(desk.running(), way)
    names = {key: desk.folder.name(getattr(planned, key)) for key in ("policy", "dataset", "out")}
    return names | {"episodes": planned.episodes()}


@router.post("/choose")
def choose(desk: TheDesk, way: Annotated[Way, Body(embed=True)]) -> None:
    desk.repair.choose(way)


@router.post("/begin")
def begin(desk: TheDesk, way: Annotated[ByReplays, Body(embed=True)]) -> None:
    desk.repair.begin(desk.running(), way)


@router.post("/replay")
def replay(desk: TheDesk, more: Annotated[bool, Body(embed=True)]) -> None:
    desk.repair.replay(desk.running(), more)


@router.post("/fit")
def fit(desk: TheDesk) -> None:
    desk.repair.fit(desk.running())


@router.post("/swap")
def swap(desk: TheDesk) -> None:
    desk.repair.swap(desk.running())


@router.post("/encoder")
def use_encoder(desk: TheDesk, camera: Text, policy: Text) -> None:
    desk.repair.use_encoder(desk.running(), camera, policy)


@router.post("/abandon")
def abandon(desk: TheDesk) -> None:
    desk.repair.abandon(desk.running())


@router.post("/move")
def move(desk: TheDesk, camera: Text, how: Text) -> None:
    """Move a simulated camera, from where its rig has it."""
    scenario = desk.running()
    if not (now := scenario.link.state.get("views")):
        raise InputError("Only a running simulator's cameras can be moved from here.")
    homes = {one.name: one.sim_view or one.name for one in scenario.rig.cameras}
    view = (
        homes[require_choice("camera", camera, homes)] + SHIFTS[require_choice("move", how, SHIFTS)]
    )
    scenario.set_parameters(
        "sim_bridge", {"views": ",".join((now["views"] | {camera: view}).values())}
    )
