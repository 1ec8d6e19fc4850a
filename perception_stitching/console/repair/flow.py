"""How far a repair is. The nodes and the jobs do the work, and this remembers which is whose."""

import threading
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from perception_stitching.console.folder import WorkFolder
from perception_stitching.console.jobs.job import ENDED
from perception_stitching.console.jobs.queue import Jobs
from perception_stitching.console.repair.ways import Way, changed_cameras, ways
from perception_stitching.console.scenario.running import Scenario
from pes_models.errors import InputError

if TYPE_CHECKING:
    from perception_stitching.console.repair.plans import Plan

_HEARD_WITHIN_S = 5.0


@dataclass
class _Work:
    """A new policy, `out`, on its way. `job` is its state, which outlasts a dismissed job."""

    scenario: Scenario
    way: Way
    cameras: list[str]
    out: Path
    plan: "Plan | None" = None
    job: dict[str, Any] | None = None
    swapped: bool = False


class RepairFlow:
    """One repair at a time, the same for every viewer."""

    def __init__(self, folder: WorkFolder, jobs: Jobs) -> None:
        self._folder, self._jobs = folder, jobs
        self._chosen: Way | None = None
        self._occasion: object = None
        self._work: _Work | None = None
        self._lock = threading.Lock()

    def state(self, scenario: Scenario | None) -> dict[str, Any] | None:
        heard = scenario.link.state if scenario else {}
        if not (scenario and (verdict := heard.get("verdict"))):
            return None
        offered, recommended = ways(verdict, (heard.get("restoration") or {}).get("phase", "idle"))
        occasion = (scenario, verdict["policy"], verdict["restoration"], bool(offered))
        if occasion != self._occasion:
            self._occasion, self._chosen = occasion, None
        # A refusal to restore has its reason there.
        usual = "restore" if "restore" in offered else recommended
        work = self._present(scenario)
        return {
            "policy": self._name(verdict["policy"]),
            "cameras": changed_cameras(verdict),
            "ways": offered,
            "recommended": recommended,
            "way": self._chosen if self._chosen in offered else usual,
            "encoders": [
                {"camera": fault["camera"], "policy": name}
                for fault in verdict["faults"]
                for name in filter(None, map(self._folder.name, fault["encoders"]))
            ],
            "work": work and self._progress(work, heard),
        }

    def choose(self, way: Way) -> None:
        self._chosen = way

    def plan(self, scenario: Scenario, way: Way) -> "Plan":
        from perception_stitching.console.repair.plans import plan

        verdict = _alarm(scenario)
        cameras, active = changed_cameras(verdict), self._folder.whole(verdict["policy"])
        return plan(self._folder, active, verdict["cameras"], cameras, way == "stitch")

    def begin(self, scenario: Scenario, way: Way) -> None:
        """Start the replays of an adaptation or a stitch."""
        with self._lock:
            self._require_none(scenario)
            plan, cameras = self.plan(scenario, way), changed_cameras(_alarm(scenario))
            _replay(scenario, plan)
            self._work = _Work(scenario, way, cameras, plan.out, plan)

    def replay(self, scenario: Scenario, more: bool) -> None:
        """Make up for the replays that failed, or add `more`."""
        with self._lock:
            work, plan = self._at(scenario, "replayed", "checked")
            _replay(scenario, plan, more)
            work.job = None

    def fit(self, scenario: Scenario) -> None:
        with self._lock:
            work, plan = self._at(scenario, "replayed")
            title = f"{work.way.capitalize()} for {', '.join(work.cameras)}"
            # A job that is resumed gets another id.
            about = {"screen": "repair", "attempt": uuid.uuid4().hex}
            job_id = self._jobs.start(title, plan.steps(), **about)
            work.job = {"id": job_id, "about": about, "status": "waiting"}

    def swap(self, scenario: Scenario) -> None:
        with self._lock:
            work, _ = self._at(scenario, "checked")
            scenario.set_parameters("policy", {"policy": str(work.out)})
            work.swapped = True

    def use_encoder(self, scenario: Scenario, camera: str, donor: str) -> None:
        from perception_stitching.console.repair.stored_encoder import with_encoder

        with self._lock:
            self._require_none(scenario)
            verdict, path = _alarm(scenario), self._folder.whole
            if camera not in changed_cameras(verdict):
                raise InputError(f"Camera '{camera}' needs no other encoder.")
            slot = verdict["cameras"].index(camera) + 1
            out = with_encoder(self._folder, path(verdict["policy"]), path(donor), slot)
            scenario.set_parameters("policy", {"policy": str(out)})
            self._work = _Work(scenario, "encoder", [camera], out, swapped=True)

    def abandon(self, scenario: Scenario) -> None:
        """What it has stored stays."""
        with self._lock:
            if (work := self._present(scenario)) and _is_replaying(scenario.link.state):
                scenario.call("replay/cancel")
            if work and work.job:
                self._jobs.cancel(work.job["id"])
            self._work = None

    def _present(self, scenario: Scenario) -> _Work | None:
        """The work ends with its scenario, or once the monitor judges for the new policy."""
        work, verdict = self._work, scenario.link.state.get("verdict") or {}
        if work and (work.scenario is not scenario or verdict.get("policy") == str(work.out)):
            self._work = work = None
        return work

    def _progress(self, work: _Work, heard: Mapping[str, Any]) -> dict[str, Any]:
        if job := work.job:
            job = next((one for one in self._jobs.state() if one["about"] == job["about"]), job)
            work.job = job if work.job else None
        if work.swapped:
            stage = "swapping"
        elif job and job["status"] not in ENDED:
            stage = "fitting"
        elif job and job["status"] == "done":
            stage = "checked"
        else:
            stage = "replaying" if _is_replaying(heard) else "replayed"
        return {
            "way": work.way,
            "stage": stage,
            "cameras": work.cameras,
            "out": self._name(work.out),
            "job": job and job["id"],
            "check": job["results"][-1] if job and job["status"] == "done" else None,
        }

    def _at(self, scenario: Scenario, *stages: str) -> tuple[_Work, "Plan"]:
        work = self._present(scenario)
        if not (
            work and work.plan and self._progress(work, scenario.link.state)["stage"] in stages
        ):
            raise InputError("The repair is no longer at that step. Look again.")
        return work, work.plan

    def _require_none(self, scenario: Scenario) -> None:
        if self._present(scenario):
            raise InputError("A repair is under way. Finish it, or give it up.")

    def _name(self, path: str | Path) -> str:
        return self._folder.name(path) or str(path)


def _alarm(scenario: Scenario) -> dict[str, Any]:
    if not ((verdict := scenario.link.state.get("verdict")) and changed_cameras(verdict)):
        raise InputError("No camera has moved, so there is nothing to repair.")
    return verdict


def _is_replaying(heard: Mapping[str, Any]) -> bool:
    return (heard.get("replay") or {}).get("phase", "idle") not in ("idle", "finished")


def _replay(scenario: Scenario, plan: "Plan", more: bool = False) -> None:
    if not (episodes := plan.episodes(more)):
        raise InputError("No episode is left to replay.")
    paths = {"source": plan.dataset, "out": plan.replays, "anchors": plan.anchors or ""}
    # Left to itself, the node takes all that are missing, and skips those that it cannot replay.
    chosen = {"only": "" if plan.anchors else ",".join(map(str, episodes)), "episodes": 0}
    scenario.set_parameters("replay", {name: str(one) for name, one in paths.items()} | chosen)
    scenario.call("replay/start")
    # Until the node is heard again, its last status would say that these replays are over.
    until_s = time.monotonic() + _HEARD_WITHIN_S
    while not _is_replaying(scenario.link.state) and time.monotonic() < until_s:
        time.sleep(0.02)
