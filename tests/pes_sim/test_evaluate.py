from dataclasses import replace

import imageio_ffmpeg
import numpy as np
import pytest

from perception_stitching.operations.evaluate import evaluate
from pes_models.errors import InputError
from pes_models.files.video import video_writer
from pes_models.robot.preprocess import Camera
from pes_models.runtime.inference import open_runtime
from pes_sim.evaluate import rollout
from pes_sim.experts import expert_command
from pes_sim.tasks import TASKS
from tests.support.foreign import Model, describe
from tests.support.synthetic import make_policy, make_setup

pytestmark = pytest.mark.slow


class ScriptedPolicy:
    def __init__(self, act):
        self.act = act
        self.resets = 0

    def reset(self):
        self.resets += 1


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    setup = make_setup(("frontview", "agentview"), task="lift")
    return make_policy(tmp_path_factory.mktemp("policy"), setup)


@pytest.fixture
def short_rollouts(monkeypatch):
    monkeypatch.setitem(TASKS, "lift", replace(TASKS["lift"], time_limit_s=0.2))


def test_a_good_policy_succeeds_and_an_idle_one_runs_out_of_time(world):
    def expert(seen):
        command = expert_command(world)
        return world.setup.actions.action(command.target, command.closed, seen.pose, seen.pose)

    policy = ScriptedPolicy(expert)
    good = rollout(world, policy, 1)
    assert (good.success, policy.resets) == (True, 1)
    idle = rollout(world, ScriptedPolicy(lambda seen: np.zeros(7)), 1)
    assert not idle.success
    assert good.steps < idle.steps == world.horizon


def test_a_policy_that_gives_nan_is_named_as_the_cause(world):
    with pytest.raises(InputError, match="not finite"):
        rollout(world, ScriptedPolicy(lambda seen: np.full(7, np.nan)), 1)


@pytest.mark.usefixtures("short_rollouts")
def test_eval_reports_a_rate_and_films_the_rollouts(pes, policy, tmp_path):
    video = tmp_path / "rollouts.mp4"
    report = pes.json("eval", policy, "--episodes", 2, "--video", video)
    assert (report["success_rate"], report["episodes"]) == (0, 2)
    assert report["cameras"] == ["frontview", "agentview"]
    header, *frames = imageio_ffmpeg.read_frames(str(video))
    assert (header["codec"], header["fps"]) == ("h264", 20)
    assert len(frames) > 2 * 4
    assert "--force" in pes.refused("eval", policy, "--video", video)


@pytest.mark.usefixtures("short_rollouts")
def test_a_blind_slot_makes_its_camera_irrelevant(pes, policy, monkeypatch):
    from pes_sim.world import World

    step = World.step

    def targets(camera, *options):
        sent = []

        def watched(world, target, closed):
            sent.append(target.as_array().tolist())
            step(world, target, closed)

        monkeypatch.setattr(World, "step", watched)
        pes.json("eval", policy, "--episodes", 1, "--cameras", f"frontview,{camera}", *options)
        return sent

    assert targets("agentview") != targets("sideview")
    assert targets("agentview", "--blind", 2) == targets("sideview", "--blind", 2)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--blind", 3], "1 to 2"),
        (["--blind", 0], "1 to 2"),
        (["--cameras", "agentview"], "2 slots"),
        (["--cameras", "frontview,top"], "sideview"),
        (["--video", "film.txt"], ".mp4"),
    ],
)
def test_eval_refuses_options_that_do_not_fit_the_policy(pes, policy, options, named):
    assert named in pes.refused("eval", policy, *options)


def test_a_video_keeps_its_colours_and_takes_an_odd_size(tmp_path):
    with video_writer(tmp_path / "red.mp4", 20) as add:
        add(np.full((31, 45, 3), (200, 30, 30), np.uint8))
    _, frame = imageio_ffmpeg.read_frames(str(tmp_path / "red.mp4"))
    colour = np.frombuffer(frame, np.uint8).reshape(-1, 3).mean(axis=0)
    assert colour == pytest.approx([200, 30, 30], abs=6)


def test_an_interrupted_video_leaves_no_file(tmp_path):
    def film():
        with video_writer(tmp_path / "film.mp4", 20) as add:
            add(np.zeros((32, 32, 3), np.uint8))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        film()
    assert not list(tmp_path.iterdir())


def test_a_foreign_policy_is_run_at_its_own_rate_and_size_and_late(pes, tmp_path, monkeypatch):
    monkeypatch.setitem(TASKS, "lift", replace(TASKS["lift"], time_limit_s=2.0))
    cameras = [
        {"name": name, "key": name, "width": 64, "height": 48}
        for name in ("frontview", "agentview")
    ]
    state = [{"key": "state", "parts": ["position", "xyzw"], "near_xyzw": [1, 1, 0, 0]}]
    actions = {"kind": "absolute", "reference": None, "rotation": "xyzw", "rate_hz": 10}
    describe(tmp_path, actions, task="lift", cameras=cameras, state=state)
    goal = [0.5, 0.05, 0.12]
    model = Model(lambda seen: np.tile([*goal, *seen["state"][3:], 0], (8, 1)))
    assert "has no snapshot" in pes.refused("eval", tmp_path, "--blind", 2)
    views = ("--task", "lift", "--cameras", "frontview,agentview")
    pes.json("snapshot", *views, "--out", tmp_path / "snapshot")

    report = evaluate(tmp_path, episodes=1, delay_s=0.3, blind=2, model=model)
    first, *_, last = model.calls[3:]
    assert (report["delay_steps"], report["stalls"], report["stopped"]) == (3, 0, {})
    assert last["state"][:3] == pytest.approx(goal, abs=0.005)
    assert last["frontview"].shape == (48, 64, 3)
    assert not np.array_equal(first["frontview"], last["frontview"])
    assert np.array_equal(first["agentview"], last["agentview"])
    assert last["agentview"].std() > 10

    report = evaluate(tmp_path, episodes=1, delay_s=0.8, model=model)
    assert report["stalls"]
    assert "ran out" in next(iter(report["stopped"]))


def test_steps_within_a_chunk_are_not_drawn_and_the_arm_moves_as_if_they_were(
    world, tmp_path, monkeypatch
):
    runtime = open_runtime(make_policy(tmp_path, world.setup, decoder="chunk"))
    monkeypatch.setattr(world, "horizon", 20)
    prepare, drawn = Camera.prepare, []
    monkeypatch.setattr(Camera, "prepare", lambda *args: drawn.append(1) or prepare(*args))
    rollout(world, runtime, 1)
    end, lazily = world.pose().as_array(), len(drawn)
    runtime.reset()
    rollout(world, ScriptedPolicy(runtime.act), 1)
    np.testing.assert_array_equal(world.pose().as_array(), end)
    assert (lazily, len(drawn) - lazily) == (2 * 3, 2 * 20)


@pytest.mark.usefixtures("short_rollouts")
def test_the_backend_is_onnx_whatever_the_machine_unless_another_is_named(pes, policy, monkeypatch):
    opened = []

    def watched(*args, **options):
        opened.append((runtime := open_runtime(*args, **options)).backend)
        return runtime

    monkeypatch.setattr("perception_stitching.operations.evaluate.open_runtime", watched)
    monkeypatch.setattr("pes_models.runtime.inference._has_gpu", lambda: True)
    pes.json("eval", policy, "--episodes", 1)
    pes.json("eval", policy, "--episodes", 16, "--backend", "eager")
    assert opened == ["onnx", "eager"]
    assert "onnx, int8, eager, cuda" in pes.refused("eval", policy, "--backend", "gpu")
