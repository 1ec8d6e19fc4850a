import shutil
from collections import Counter

from pes_sim.benchmark.folder import open_run
from pes_sim.benchmark.plan import plan_steps
from tests.support.grids import cells_of, grid_of, record_of

TWO_SHIFTS = cells_of(grid_of({"shifts": ["position", "mask"]}))


def kinds(steps):
    return Counter(step.job.kind for step in steps)


def finished(steps):
    return {step.job.key: record_of(step.job) for step in steps}


def replay_of(steps):
    (job,) = (step.job for step in steps if step.job.kind == "replay")
    return job


def test_cells_share_data_policy_1_its_controls_and_one_replay():
    steps = plan_steps(TWO_SHIFTS, {}, set())
    expected = {"collect": 1, "anchors": 1, "replay": 1, "train": 3, "stitch": 4, "evaluate": 8}
    assert kinds(steps) == expected
    assert replay_of(steps).cameras == ("agentview+mask", "agentview+orbit50", "sideview")


def test_inputs_come_before_their_users_and_experiments_keep_their_order():
    cells = cells_of(grid_of({"task": "lift"}, {"anchor_success_percent": 6, "repairs": "adapted"}))
    keys = []
    for step in plan_steps(cells, {}, set()):
        assert set(step.inputs.values()) <= set(keys)
        keys.append(step.job.key)
    first, second = ([keys.index(job.key) for job in cell.evaluations.values()] for cell in cells)
    assert max(first) < min(second)


def test_a_run_that_stopped_anywhere_resumes_with_exactly_the_rest():
    steps = plan_steps(TWO_SHIFTS, {}, set())
    for count in range(len(steps) + 1):
        records = finished(steps[:count])
        rest = plan_steps(TWO_SHIFTS, records, records.keys())
        assert [step.job.key for step in rest] == [step.job.key for step in steps[count:]]
        assert [step.inputs for step in rest] == [step.inputs for step in steps[count:]]


def test_a_new_shift_adds_only_its_own_work():
    records = finished(plan_steps(TWO_SHIFTS, {}, set()))
    more = cells_of(grid_of({"shifts": ["blur", "position", "mask"]}))
    steps = plan_steps(more, records, records.keys())
    assert kinds(steps) == {"replay": 1, "train": 1, "stitch": 2, "evaluate": 3}
    assert replay_of(steps).cameras == ("agentview+blur", "sideview")


def test_an_inexact_replay_never_stands_in_for_an_exact_one():
    records = finished(plan_steps(cells_of(grid_of({"replay_error_cm": 1})), {}, set()))
    assert replay_of(plan_steps(cells_of(grid_of({})), records, records.keys())).error_cm == 0


def test_only_runs_one_experiment_but_replays_once_for_all():
    cells = cells_of(grid_of({"shifts": "mask"}, {"shifts": "zoom"}))
    steps = plan_steps(cells, {}, set(), only=["e1"])
    assert kinds(steps)["train"] == 2
    records = finished(steps)
    assert "replay" not in kinds(plan_steps(cells, records, records.keys()))


def test_the_results_file_alone_resumes_and_rebuilds_only_what_is_still_needed(tmp_path):
    grid, steps = grid_of({"shifts": ["position", "mask"]}), plan_steps(TWO_SHIFTS, {}, set())
    missing = TWO_SHIFTS[1].evaluations["unstitched"]
    with open_run(tmp_path / "here", grid, TWO_SHIFTS) as run:
        for key, record in finished(step for step in steps if step.job != missing).items():
            run.add(key, record)
        run.save()
    (tmp_path / "there").mkdir()
    shutil.copy(tmp_path / "here" / "results.json", tmp_path / "there")
    with open_run(tmp_path / "there", grid, TWO_SHIFTS) as run:
        rest = plan_steps(TWO_SHIFTS, run.records, run.stored)
    assert [step.job.kind for step in rest] == ["collect", "anchors", "train", "evaluate"]
    assert rest[-1].job == missing
