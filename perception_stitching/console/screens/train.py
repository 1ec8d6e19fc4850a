"""The routes behind the Train screen."""

from typing import Annotated, Any

from fastapi import APIRouter, Body

from perception_stitching.console.desk import TheDesk
from perception_stitching.console.jobs.job import Step
from perception_stitching.console.training.request import Request

router = APIRouter(prefix="/train")


@router.get("/policies")
def policies(desk: TheDesk) -> list[dict[str, Any]]:
    from perception_stitching.console.training.policies import describe_policies

    return describe_policies(desk.folder)


@router.get("/plan")
def plan(desk: TheDesk, dataset: str) -> dict[str, Any]:
    from perception_stitching.console.training.plan import Plan

    return Plan(desk, dataset).describe()


@router.post("/start")
def start(desk: TheDesk, request: Request) -> int:
    from perception_stitching.console.training.plan import Plan

    steps = Plan(desk, request.dataset).steps(request)
    return desk.jobs.start(f"Training {request.name}", steps, screen="train", policy=request.name)


@router.post("/score")
def score(desk: TheDesk, policy: Annotated[str, Body(embed=True)]) -> int:
    """A success rate says little without a control, so the last slot is also blinded."""
    from perception_stitching.console.training.policies import slot_count

    slot, path = slot_count(desk.folder, policy), desk.folder.path(policy)
    steps = [
        Step("The policy", "evaluate", {"policy": path}),
        Step(f"Control: slot {slot} blind", "evaluate", {"policy": path, "blind": slot}),
    ]
    return desk.jobs.start(f"Scoring {policy} in simulation", steps, screen="train", scored=policy)
