"""Cancelling, resuming and dismissing jobs, whichever screen started them."""

from fastapi import APIRouter

from perception_stitching.console.desk import TheDesk

router = APIRouter(prefix="/jobs")


@router.post("/{job_id}/cancel")
def cancel(job_id: int, desk: TheDesk) -> None:
    desk.jobs.cancel(job_id)


@router.post("/{job_id}/resume")
def resume(job_id: int, desk: TheDesk) -> None:
    desk.jobs.resume(job_id)


@router.post("/{job_id}/dismiss")
def dismiss(job_id: int, desk: TheDesk) -> None:
    desk.jobs.dismiss(job_id)
