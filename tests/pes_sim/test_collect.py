import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pes_calibration.restore.stored_snapshot import stored_snapshot
from pes_models.dataset.folder import open_dataset
from pes_models.robot.geometry import Pose
from pes_sim.collect import demonstrate, demonstrations
from pes_sim.experts import expert_command
from pes_sim.placements import scatter, training_placement, unseen_placement
from pes_sim.tasks import sim_setup
from pes_sim.world import World
from tests.support.synthetic import make_dataset, make_setup

pytestmark = pytest.mark.slow

numbers = st.integers(0, 2**31)


@given(numbers, numbers, numbers, numbers)
def test_no_unseen_placement_is_a_training_placement(seed, index, other_seed, other_index):
    assert (unseen_placement(seed, index) - training_placement(other_seed, other_index)) % 2 == 1


def test_objects_fill_their_range_and_never_overlap():
    rng = np.random.default_rng(0)
    spots = np.array([scatter(rng, [0.03, 0.035]) for _ in range(300)])
    bounds = np.array([0.08, 0.08, 0.3])
    assert (np.abs(spots) <= bounds).all()
    assert (np.ptp(spots, axis=0) > 1.9 * bounds).all()
    assert np.linalg.norm(spots[:, 0, :2] - spots[:, 1, :2], axis=1).min() > 0.065


@pytest.mark.parametrize("robot", ["Panda", "UR5e"])
@pytest.mark.parametrize("task", ["lift", "stack"])
def test_the_expert_succeeds_although_it_is_disturbed(task, robot):
    with World(sim_setup(task, ["agentview"], robot)) as world:
        assert not world.success()
        assert demonstrate(world, training_placement(0, 0)).success


def test_targets_are_what_was_executed_and_labels_are_the_undisturbed_expert(world):
    episode, actions = demonstrate(world, 2), world.setup.actions
    world.restore(episode.scene)
    disturbances_m = []
    for pose, target, action in zip(episode.pose, episode.target, episode.action, strict=True):
        measured, command = world.pose(), expert_command(world)
        assert np.array_equal(measured.as_array(), pose)
        assert actions.target(action, measured, measured).distance_m(command.target) < 1e-6
        disturbances_m.append(Pose.from_array(target).distance_m(command.target))
        world.step(Pose.from_array(target), action[6] > 0)
    assert np.mean(disturbances_m) > 0.005
    assert world.success()


def test_a_seed_gives_the_same_dataset_with_any_number_of_workers(pes, tmp_path):
    def collect(name, *options):
        out = tmp_path / name
        report = pes.json("collect", "--episodes", 2, "--out", out, *options)
        dataset = open_dataset(out)
        assert (report["episodes"], report["steps"]) == (2, dataset.steps)
        assert all(episode.success for episode in dataset.episodes)
        return {episode.id: episode.images.checksums for episode in dataset.episodes}

    alone = collect("alone", "--workers", 1)
    assert len(alone) == 2
    assert collect("shared", "--workers", 2) == alone
    assert not collect("other", "--seed", 1).keys() & alone.keys()


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--task", "lfit"], "lift, stack"),
        (["--cameras", "frontview,top"], "agentview"),
        (["--cameras", "agentview,agentview"], "twice"),
        (["--robot", "Sawyer"], "UR5e"),
        (["--render-quality", "best"], "fast, full"),
        (["--size", "0"], "84 or 128"),
    ],
)
def test_a_bad_choice_is_refused_and_nothing_is_written(pes, tmp_path, options, named):
    assert named in pes.refused("collect", "--out", tmp_path / "data", *options)
    assert not list(tmp_path.iterdir())


def test_human_like_demonstrations_can_have_larger_images(pes, tmp_path):
    pes.json("collect", "--episodes", 1, "--human-like", "--size", 128, "--out", tmp_path / "data")
    (episode,) = open_dataset(tmp_path / "data").episodes
    assert episode.images["agentview"].shape[1:] == (128, 128, 3)
    assert np.abs(episode.action[:3, :6]).max() < 1e-9


def test_an_existing_output_is_kept(pes, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "--force" in pes.refused("collect", "--out", tmp_path)
    assert "other contents" in pes.refused("collect", "--out", tmp_path, "--force")
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_dataset_and_its_replay_hold_a_snapshot_that_changes_no_episode(pes, tmp_path):
    demos, moved = tmp_path / "demos", tmp_path / "moved"
    pes.json("collect", "--episodes", 2, "--out", demos)
    dataset = open_dataset(demos)
    plain = [episode for episode, _ in demonstrations(dataset.setup, 2)]
    for stored, episode in zip(dataset.episodes, plain, strict=True):
        assert np.array_equal(stored.pose, episode.pose)
        assert all(np.array_equal(stored.images[one], episode.images[one]) for one in stored.images)
    assert len({episode.snapshot for episode in dataset.episodes}) == 1
    camera = stored_snapshot(demos).cameras["agentview"]
    assert camera.depth_mm.shape == (480, 640)
    seen = dataset.setup.cameras[1].prepare(camera.color).astype(int)
    assert np.median(np.abs(seen - plain[0].images["agentview"][0])) <= 2
    pes.json("replay", demos, "--cameras", "agentview+orbit20", "--episodes", 1, "--out", moved)
    assert list(stored_snapshot(moved).cameras) == ["agentview+orbit20"]


def test_no_script_adds_to_a_real_robots_dataset(pes, tmp_path):
    real = make_dataset(tmp_path / "real", make_setup(["agentview"], task="lift"))
    message = pes.refused("collect", "--start-from", real, "--out", tmp_path / "out")
    assert "not recorded in this simulator" in message
    assert not (tmp_path / "out").exists()
