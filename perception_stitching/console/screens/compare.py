"""The route behind the Compare screen."""

from typing import Any

from fastapi import APIRouter

from perception_stitching.console.desk import TheDesk

router = APIRouter(prefix="/compare")


@router.get("/trials")
def trials(desk: TheDesk) -> dict[str, Any]:
    """The rows of `pes info` for each dataset of trials, and how many of its files are unread."""
    from perception_stitching.console.episode_cache import read_all
    from perception_stitching.reports.trial_table import trial_table
    from pes_models.dataset.folder import episode_paths

    rows, unread = [], {}
    for name in sorted(item.name for item in desk.folder.items() if item.kind == "dataset"):
        files = episode_paths(desk.folder.path(name))
        # Its ends tell a dataset of trials, so that thousands of demonstrations stay unread.
        ends, _ = read_all(files[:3] + files[-3:], desk.folder)
        if not any(episode.trial for episode in ends.values()):
            continue
        episodes, faulty = read_all(files, desk.folder)
        task = next(iter(ends.values())).setup.task
        rows += [row | {"dataset": name, "task": task} for row in trial_table(episodes)]
        if faulty:
            unread[name] = len(faulty)
    return {"rows": rows, "unread": unread}
