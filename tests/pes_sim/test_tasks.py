import json

import numpy as np
import pytest

from pes_models.dataset.pauses import active_steps
from pes_models.errors import InputError
from pes_models.robot.geometry import Pose
from pes_sim.collect import demonstrate
from pes_sim.experts import EXPERTS
from pes_sim.replay import ReplayJob, replay_episode
from pes_sim.tasks import TASKS, sim_setup
from pes_sim.world import World
from tests.support.simulation import follow_expert, red_centre

BODIES = {"push": "cube_main", "can": "Can_main", "door": "Door_main", "square": "SquareNut_main"}


@pytest.fixture(scope="module")
def worlds(private_cache):
    opened = {task: World(sim_setup(task, ["frontview"])) for task in BODIES}
    yield opened
    for world in opened.values():
        world.close()


@pytest.fixture
def undrawn(worlds, task, monkeypatch):
    """The task's world, without the drawing that takes most of a step."""
    world, observe = worlds[task], worlds[task].observe
    monkeypatch.setattr(world, "observe", lambda: observe(skip=0))
    return world


@pytest.mark.parametrize("task", BODIES)
def test_a_disturbed_demonstration_succeeds_and_replays_after_another_placement(undrawn):
    episode = demonstrate(undrawn, 0)
    assert episode.success
    undrawn.reset(1)
    scene = json.loads(json.dumps(episode.scene))
    undrawn.restore(scene)
    assert undrawn.scene() == episode.scene
    replayed = replay_episode(undrawn, ReplayJob(episode))
    assert replayed.success
    assert np.array_equal(replayed.pose, episode.pose)


@pytest.mark.parametrize("task", BODIES)
def test_a_human_like_demonstration_succeeds_with_pauses_and_no_clean_labels(undrawn):
    episode = demonstrate(undrawn, 4, human_like=True)
    assert episode.success
    assert not active_steps(episode).all()
    for pose, target, action in zip(episode.pose, episode.target, episode.action, strict=True):
        labelled = undrawn.setup.actions.target(action, Pose.from_array(pose), Pose())
        assert labelled.distance_m(Pose.from_array(target)) < 1e-6


@pytest.mark.parametrize("task", ["square"])
def test_the_expert_turns_its_wrist_to_the_nut_and_back(undrawn):
    undrawn.reset(0)
    scene, start = undrawn.scene(), undrawn.pose()
    scene["qpos"][-4:] = np.roll(Pose().moved(0, (0, 0, np.pi + 1.3)).quaternion, 1)
    undrawn.restore(scene)
    follow_expert(undrawn, 30)
    assert undrawn.pose().angle_rad(start) > 1.0
    follow_expert(undrawn, 90)
    assert undrawn.success()
    assert undrawn.pose().angle_rad(start) < 0.4


@pytest.mark.parametrize("task", BODIES)
def test_placements_fill_their_range_and_none_starts_solved_or_in_collision(worlds, task):
    world, starts = worlds[task], []
    for placement in range(60):
        world.reset(placement)
        assert not world.success()
        assert min(world.environment.sim.data.contact.dist, default=0) > -0.001
        starts.append(world.body(BODIES[task]).position[:2])
    assert np.ptp(starts, axis=0) == pytest.approx(2 * np.array(TASKS[task].spread[:2]), rel=0.1)

    world.displace_objects((0.01, -0.02))
    assert world.body(BODIES[task]).position[:2] - starts[-1] == pytest.approx([0.01, -0.02])


@pytest.mark.parametrize("task", BODIES)
def test_every_listed_camera_exists(worlds, task):
    for name in TASKS[task].cameras:
        assert worlds[task].picture(name, 32).any()


def test_pushs_cube_slides_and_counts_only_beyond_the_line(worlds):
    world = worlds["push"]
    world.reset(0)
    follow_expert(world, 2)
    data = world.environment.sim.data
    start_x_m = data.qpos[-7]
    data.qvel[-6] = 0.3
    for _ in range(10):
        world.step(world.pose(), closed=False)
    assert data.qpos[-7] - start_x_m == pytest.approx(0.3**2 / (2 * 0.1 * 9.81), rel=0.15)
    for x_m in (0.099, 0.101):
        world.displace_objects((x_m - data.qpos[-7], 0))
        assert world.success() == (x_m > 0.1)


def test_the_can_counts_in_its_own_compartment_alone(worlds):
    world = worlds["can"]
    world.reset(0)
    for ghost in ("Milk", "Bread", "Cereal", "Can"):
        offset = world.body(f"Visual{ghost}_main").position - world.body("Can_main").position
        world.displace_objects(offset[:2])
        assert world.success() == (ghost == "Can")


@pytest.mark.parametrize("task", ["can"])
def test_the_expert_picks_up_a_can_that_has_fallen_over(undrawn):
    undrawn.reset(0)
    scene = undrawn.scene()
    lying = Pose().moved((0, 0, 0), (0, np.pi / 2, 0)).moved((0, 0, 0), (0, 0, 0.4))
    scene["qpos"][-7:] = [0.1, -0.2, 0.846, *np.roll(lying.quaternion, 1)]
    undrawn.restore(scene)
    follow_expert(undrawn, 120)
    assert undrawn.success()


def test_a_camera_orbits_the_bin_where_the_can_starts(worlds):
    world = worlds["can"]
    world.reset(0)
    world.displace_objects((world.body("bin1").position - world.body("Can_main").position)[:2])
    for name in ("closeview", "closeview+orbit50", "closeview+orbit-120", "closeview"):
        assert red_centre(world.picture(name, 84) // (2, 1, 1)) == pytest.approx([41.5] * 2, abs=5)


def test_a_scene_without_its_door_is_refused(worlds):
    with pytest.raises(InputError, match="not one of 'door'"):
        worlds["door"].restore(worlds["door"].scene() | {"fixtures": {}})


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        (("can", ["sideview+blur"]), "no camera 'sideview'.*agentview, closeview"),
        (("lift", ["closeview"]), "no camera 'closeview'.*sideview"),
        (("door", ["frontview"], "UR5e"), "Use Panda"),
    ],
)
def test_what_a_task_lacks_is_refused_with_what_it_has(setup, message):
    with pytest.raises(InputError, match=message):
        sim_setup(*setup)


def test_each_task_has_an_expert():
    assert EXPERTS.keys() == TASKS.keys()
