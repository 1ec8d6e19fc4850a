from dataclasses import replace

import pytest

from perception_stitching.operations.sim_view_repair import SimViewRepair
from pes_sim.benchmark import work
from pes_sim.tasks import TASKS, sim_setup
from tests.support.grids import cells_of, grid_of
from tests.support.synthetic import make_policy

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("shift", "refused"), [("orbit30", False), ("orbit90+rgb", True)])
def test_a_restored_cell_needs_no_replay_and_a_refusal_counts_as_failure(
    tmp_path, monkeypatch, shift, refused
):
    monkeypatch.setitem(TASKS, "lift", replace(TASKS["lift"], time_limit_s=0.1))
    monkeypatch.setattr(work, "_worlds", {})
    grid = grid_of({"task": "lift", "shifts": shift, "repairs": "restored", "rollouts": 2})
    evaluation = cells_of(grid)[0].evaluations["restored"]
    job, repair = evaluation.policy, SimViewRepair()
    assert [one.kind for one in (*job.inputs(), job.base.data)] == ["train", "collect"]
    policy = make_policy(tmp_path, sim_setup("lift", job.base.cameras))
    paths = {job.base.key: policy, job.key: tmp_path / "restored"}
    assert bool(work.restore(job, paths, paths[job.key], repair)["refusal"]) == refused
    figures = work.evaluate(evaluation, paths, tmp_path / "unused", repair)
    assert figures == {"outcomes": "00"} | ({"refused": True} if refused else {"steps": 4})
    work._worlds["lift"].close()
