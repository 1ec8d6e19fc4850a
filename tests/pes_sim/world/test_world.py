import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from pes_models.errors import InputError
from pes_models.robot.actions import ActionSpec
from pes_models.robot.geometry import Pose
from pes_sim.experts import expert_command
from pes_sim.stock import StockWorld
from pes_sim.tasks import sim_setup
from pes_sim.world import World
from tests.support.simulation import follow_expert

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("robot", ["Panda", "UR5e"])
def test_commanding_the_measured_pose_moves_nothing(robot):
    with World(sim_setup("lift", ["agentview"], robot)) as world:
        start, width_m = world.pose(), world.gripper_width_m()
        for _ in range(20):
            world.step(world.pose(), closed=False)
        assert world.pose().distance_m(start) < 1e-4
        assert world.pose().angle_rad(start) < 1e-3
        assert world.gripper_width_m() == pytest.approx(width_m, abs=1e-3)


@pytest.mark.parametrize("robot", ["Panda", "UR5e"])
def test_the_tool_reaches_an_absolute_target_and_the_fingers_close(robot):
    with World(sim_setup("lift", ["agentview"], robot)) as world:
        target = world.pose().moved((0.05, -0.04, 0.03), (0, 0, 0.3))
        assert world.gripper_width_m() > 0.075
        for _ in range(60):
            world.step(target, closed=True)
        assert world.pose().distance_m(target) < 0.002
        assert world.pose().angle_rad(target) < 0.02
        assert world.gripper_width_m() < 0.003


def test_a_grasp_goes_as_it_does_in_stock_robosuite(world):
    """The stock side has full meshes, a compiled cube size and robosuite's own `env.step`."""
    from pes_sim.robosuite_loader import robosuite

    stock = robosuite.make(
        "Lift", robots="Panda", has_offscreen_renderer=False, use_camera_obs=False, seed=3
    )
    controller = stock.robots[0].part_controllers["right"]
    controller.input_type = "absolute"
    start = {
        "qpos": stock.sim.data.qpos.tolist(),
        "posture": controller.initial_joint.tolist(),
        "fingers": [0.0],
        "half_sizes_m": {"cube": list(stock.cube.size)},
    }
    world.restore(world.scene() | start)
    for _ in range(35):
        command = expert_command(world)
        world.step(command.target, command.closed)
        turn = command.target.rotation.as_rotvec()
        stock.step(np.array([*command.target.position, *turn, 1 if command.closed else -1]))
        assert world.scene()["qpos"] == pytest.approx(stock.sim.data.qpos, abs=1e-5)
    assert world.success()


def test_the_stock_baseline_draws_what_the_full_quality_draws(world):
    setup = replace(world.setup, render_quality="full")
    stock = StockWorld(setup)
    with World(setup) as full:
        ours = full.frames()["frontview"].astype(float)
        theirs = stock.step(np.zeros(7))["frontview_image"][::-1]
    stock.close()
    assert np.abs(ours - theirs).mean() < 3
    assert np.abs(ours - world.frames()["frontview"]).mean() < 15


def test_a_placement_is_the_same_scene_whatever_came_before(world):
    world.reset(7)
    first, frames = follow_expert(world, 25), world.frames()
    world.reset(8)
    assert follow_expert(world, 25) != first
    world.reset(7)
    assert follow_expert(world, 25) == first
    assert np.array_equal(world.frames()["agentview"], frames["agentview"])


def test_a_scene_saved_in_mid_grasp_continues_exactly_in_another_world(world):
    saved = json.loads(json.dumps(follow_expert(world, 22)))
    with World(world.setup) as other:
        other.reset(5)
        other.restore(saved)
        assert follow_expert(other, 10) == follow_expert(world, 10)


def test_a_scene_of_another_task_is_refused(world):
    with (
        World(sim_setup("stack", ["agentview"])) as other,
        pytest.raises(InputError, match="stack"),
    ):
        other.restore(world.scene())


def test_displacing_the_objects_leaves_the_arm_alone(world):
    joints, before = world.joints(), world.objects()["cube"][0]
    world.displace_objects((0.01, -0.02))
    assert world.objects()["cube"][0].position - before.position == pytest.approx([0.01, -0.02, 0])
    assert world.joints() == joints


def test_a_step_lasts_one_period_at_any_rate(world):
    with World(replace(world.setup, actions=ActionSpec(rate_hz=30))) as other:
        for _ in range(3):
            other.step(other.pose(), closed=False)
        assert other.environment.sim.data.time == pytest.approx(0.1)


def test_a_target_that_is_not_a_pose_is_refused(world):
    with pytest.raises(InputError, match="not a pose"):
        world.step(Pose(np.array([np.nan, 0, 0])), closed=False)


def test_a_plain_script_can_simulate_in_parallel_silently_and_without_torch(tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import sys\n"
        "from pes_sim.tasks import sim_setup\n"
        "from pes_sim.workers import World, map_in_worlds\n"
        "setup = sim_setup('lift', ['agentview'])\n"
        "assert list(map_in_worlds(setup, lambda world, n: n, range(12), 2)) == [*range(12)]\n"
        "left_open = World(setup)\n"
        "left_open.frames()\n"
        "assert 'torch' not in sys.modules\n"
        # Training imports Triton, whose LLVM must not clash with Mesa's.
        "import importlib.util\n"
        "importlib.util.find_spec('triton') and importlib.import_module('triton')\n"
    )
    result = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_without_opengl_the_message_names_the_packages(world, monkeypatch):
    from pes_sim.rendering.gl import choose_gl

    monkeypatch.delenv("MUJOCO_GL")
    monkeypatch.setattr("pes_sim.rendering.gl._PROBE", "raise SystemExit(1)")
    with pytest.raises(InputError, match="apt-get install libegl1"):
        choose_gl()
