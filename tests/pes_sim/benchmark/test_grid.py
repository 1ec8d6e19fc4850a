import pytest

from pes_sim.benchmark.cells import expand
from pes_sim.benchmark.folder import open_run
from pes_sim.benchmark.grid import SHIPPED, read_grid
from pes_sim.benchmark.jobs import Collect, Replay
from tests.support.grids import cells_of, grid_of


def only_cell(**settings):
    (cell,) = cells_of(grid_of(settings))
    return cell.evaluations


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_shipped_grid_is_found_by_name_and_has_every_control(path):
    cells = cells_of(read_grid(path.stem))
    assert cells
    for cell in cells:
        assert {"original", "unstitched", "blind"} < cell.evaluations.keys()


def test_the_papers_grid_has_50_rollouts_everywhere():
    cells = cells_of(read_grid("paper"))
    assert min(job.rollouts for cell in cells for job in cell.evaluations.values()) >= 50


def test_an_experiment_overrides_the_defaults_and_expands_seed_by_seed():
    grid = grid_of({"shifts": ["mask", "blur"]}, defaults={"shifts": "zoom", "seeds": [0, 1]})
    order = [(cell.seed, cell.row["shift"]) for cell in expand(grid.filled()[0])]
    assert order == [(0, "mask"), (0, "blur"), (1, "mask"), (1, "blur")]


def test_a_cell_swaps_slot_2_and_its_controls_use_the_decoders_own_policy():
    cell = only_cell()
    stitch, changed = cell["aligned"].policy, ("frontview", "agentview+orbit50")
    assert (stitch.slot, stitch.plain, cell["plain"].policy.plain) == (2, False, True)
    assert stitch.donor.cameras == ("sideview", "agentview+orbit50")
    assert isinstance(stitch.base.data, Collect)
    assert isinstance(stitch.donor.data, Replay)
    assert cell["aligned"].cameras == cell["unstitched"].cameras == changed
    assert {cell[name].policy for name in ("original", "unstitched", "blind")} == {stitch.base}
    assert (cell["blind"].blind_slot, cell["original"].blind_slot) == (2, None)


def test_with_the_other_decoder_the_same_policies_swap_slot_1():
    first, second = only_cell(), only_cell(decoder_from=2)
    usual, other = first["plain"].policy, second["plain"].policy
    assert (other.base, other.donor, other.slot) == (usual.donor, usual.base, 1)
    assert second["plain"].cameras == first["plain"].cameras
    assert (second["blind"].policy, second["blind"].blind_slot) == (usual.donor, 1)


def test_seeds_share_demonstrations_but_no_anchors_weights_or_placements():
    jobs = [cell.evaluations["plain"] for cell in cells_of(grid_of({"seeds": [0, 1, 2]}))]
    policies = [policy for job in jobs for policy in (job.policy.base, job.policy.donor)]
    assert len({policy.seed for policy in policies}) == 6
    assert len({policy.anchors for policy in policies}) == 3
    assert len({policy.anchors.demonstrations for policy in policies}) == 1
    assert len({job.placement_seed for job in jobs}) == 3


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"methods": "no-disentanglement"}, {"loss_weights": 0}),
        ({}, {"loss_weights": 0.002, "anchors": 256, "replay_error_cm": 0}),
        ({}, {"anchor_success_percent": 100, "shift_augmentation": True, "title": "other"}),
    ],
)
def test_two_ways_to_say_the_same_are_one_job(one, other):
    assert only_cell(**one)["plain"].key == only_cell(**other)["plain"].key


@pytest.mark.parametrize(
    "change",
    [
        {"task": "lift"},
        {"episodes": 100},
        {"steps": 10},
        {"decoder": "lstm"},
        {"anchors": 64},
        {"methods": "l1-l2"},
        {"shift_augmentation": False},
        {"recipe": {"interface_noise": "0.37"}},
        {"anchor_success_percent": 54},
        {"rollouts": 60},
        {"placement_offset": 100},
    ],
    ids=str,
)
def test_a_setting_that_changes_the_result_changes_the_key(change):
    assert only_cell(**change)["original"].key != only_cell()["original"].key


@pytest.mark.parametrize(
    ("written", "kinds"),
    [("[conv]", ("conv",)), ("conv", ("conv",)), ("[overlay, conv]", ("overlay", "conv"))],
)
def test_a_recipe_takes_one_augmentation_or_a_list(tmp_path, written, kinds):
    path = tmp_path / "grid.yaml"
    path.write_text(f"experiments:\n- name: a\n  recipe:\n    augment: {written}\n")
    (cell,) = cells_of(read_grid(str(path)))
    stitch = cell.evaluations["plain"].policy
    assert stitch.base.preset.augment == stitch.donor.preset.augment == kinds


def test_replay_error_changes_only_policy_2():
    exact, inexact = only_cell(), only_cell(replay_error_cm=3)
    assert exact["blind"] == inexact["blind"]
    assert exact["plain"].policy.donor.anchors == inexact["plain"].policy.donor.anchors
    assert exact["plain"].key != inexact["plain"].key


def test_failed_episodes_supply_anchors_and_are_not_learnt_from():
    usual, study = (only_cell(anchor_success_percent=one)["plain"].policy for one in (100, 6))
    assert study.base.anchors.failed_episodes == 188
    assert (study.base.data, study.donor.data) == (usual.base.data, usual.donor.data)
    assert study.donor.failures.source == study.base.failures == study.base.anchors.failures


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{name: a, shift: mask}", "line 2: unknown key 'shift'. Did you mean 'shifts'?"),
        ("{name: a, shifts: [blurr]}", "Did you mean 'blur'?"),
        ("{name: a, methods: linear}", "Unknown method 'linear'"),
        ("{name: a, task: stak}", "Experiment 'a': Unknown task"),
        ("{name: a, seeds: [1, 1]}", "each only once"),
        ("{name: a, replay_error_cm: nan}", "finite"),
        ("{name: a, recipe: {batches: 3}}", "Did you mean 'batch'?"),
        ("{name: a, recipe: {batch: many}}", "recipe's batch"),
        ("{name: a, recipe: {batch: [3]}}", "recipe's batch"),
        ("{name: a, recipe: {augment: [con]}}", "Did you mean 'conv'?"),
        ("{name: a, recipe: {overlays: pictures}}", "need `augment: overlay`"),
        ("{name: a, recipe: {augment: overlay, overlays: no_pictures}}", "no_pictures"),
        ("{name: a, paper_percent: [1, 2]}", "needs 1 values"),
        ("{name: a, episodes: 9, repairs: adapted}", "Lower adapt_episodes"),
        ("{name: a, targets: [{of: adapted, at_least_percent: 9}]}", "Add that to its repairs"),
        ("{name: a, clips: [mask]}", "Add that to its shifts"),
        ("{name: a}\n- {name: a}", "the name of another"),
    ],
)
def test_a_mistake_in_the_grid_is_refused_before_anything_is_written(pes, tmp_path, text, message):
    (tmp_path / "grid.yaml").write_text(f"experiments:\n- {text}\n")
    error = pes.refused("bench", "stitching", tmp_path / "grid.yaml", "--out", tmp_path / "run")
    assert message in error
    assert not (tmp_path / "run").exists()


def test_mistaken_arguments_are_refused(pes, tmp_path):
    def refused(*arguments, out=tmp_path / "run"):
        return pes.refused("bench", "stitching", *arguments, "--out", out)

    assert "Did you mean 'paper'?" in refused("papr")
    assert "Did you mean 'shifts'?" in refused("quick", "--only", "shift")
    assert "at least 1 worker" in refused("quick", "--workers", "0")
    (tmp_path / "thesis.tex").touch()
    assert "not a benchmark's folder" in refused("quick", out=tmp_path)
    with open_run(tmp_path / "run", grid_of({}), []):
        assert "Another benchmark is running" in refused("quick")


@pytest.mark.parametrize(
    ("gpus", "at_once", "share"), [(0, 8, 0), (4, 8, 0.5), (2, 5, 1 / 3), (4, 2, 1)]
)
def test_trainings_claim_so_much_of_a_gpu_that_they_fill_them_all(gpus, at_once, share):
    from pes_sim.benchmark.schedule import gpu_share

    assert gpu_share(gpus, at_once) == share
