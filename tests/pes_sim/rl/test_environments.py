from contextlib import closing

import cv2
import numpy as np
import pytest

from pes_models.errors import InputError
from pes_models.files.video import video_writer
from pes_models.rl.agent_folder import restore_agent
from pes_models.rl.manifest import read_agent
from pes_models.rl.settings import EnvironmentConfig, LearnerConfig, NetworkConfig, RunConfig
from pes_models.rl.train import train_agent
from pes_sim.rl.environments import open_environment
from pes_sim.rl.tasks import MODES, TASKS, find_task
from tests.support.spot_environments import SPOT

pytestmark = pytest.mark.slow

DRAWN = "gym:InvertedPendulum-v5"
EVERY = [(task, mode) for task in (*TASKS, SPOT, DRAWN) for mode in MODES[find_task(task).family]]
ONE_TASK_EACH = ("cartpole-swingup", "reach-duplo", "drawer-open")


def opened(task, mode="train", backgrounds=None, size=32):
    scene = EnvironmentConfig(task, find_task(task).repeat, size, "fast")
    return closing(open_environment(scene, mode, backgrounds))


def watch(environment, seed, steps=3):
    """Frames (steps + 1, size, size, 3), and rewards."""
    frames, rewards = [environment.reset(seed=seed)[0]], []
    for _ in range(steps):
        frame, reward, *_ = environment.step(np.full(environment.action_space.shape, 0.5))
        frames.append(frame)
        rewards.append(reward)
    return np.stack(frames), rewards


@pytest.mark.parametrize(("task", "mode"), EVERY)
def test_every_environment_and_mode_resets_steps_and_trains(task, mode, tmp_path, monkeypatch):
    monkeypatch.setattr("pes_models.rl.agent_folder.curve_png", lambda record: b"")
    network, recipe = (
        NetworkConfig(4, 4, 4, layer=1),
        LearnerConfig(2, 1e-3, 1, 2, 10, pooled=False),
    )
    with opened(task, mode) as environment:
        run = RunConfig(environment.scene, network, recipe, seed=0)
        record, _ = train_agent(environment, run, 5, tmp_path / "agent")
        frame = environment.render()
    assert record.updates == 3
    assert environment.observation_space.contains(frame)
    assert frame.std(axis=(0, 1)).max() > 3
    agent = restore_agent(*read_agent(tmp_path / "agent"))
    assert np.isfinite(agent.act(np.stack([frame] * 3))).all()


@pytest.mark.parametrize("task", ONE_TASK_EACH)
def test_a_mode_changes_the_look_alone_and_a_seed_repeats_it(task):
    with opened(task, size=64) as environment:
        home, rewards = watch(environment, seed=1)
        assert not np.array_equal(watch(environment, seed=3)[0], home)
    for mode in MODES[find_task(task).family]:
        with opened(task, mode, size=64) as environment:
            frames, same_rewards = watch(environment, seed=1)
            watch(environment, seed=2)
            np.testing.assert_array_equal(watch(environment, seed=1)[0], frames)
        assert same_rewards == rewards
        assert np.array_equal(frames, home) == (mode == "train")


@pytest.mark.filterwarnings("ignore:.*not having a spec")
def test_gymnasiums_own_checker_accepts_an_environment():
    from gymnasium.utils.env_checker import check_env

    with opened("cartpole-swingup", "video_hard") as environment:
        check_env(environment, skip_render_check=True)


@pytest.mark.parametrize(("task", "length"), [*zip(ONE_TASK_EACH, (125, 125, 50), strict=True)])
def test_a_time_limit_truncates_an_episode_and_does_not_terminate_it(task, length):
    with opened(task) as environment:
        environment.reset(seed=0)
        still = np.zeros(environment.action_space.shape)
        ends = [environment.step(still)[2:4] for _ in range(length)]
    assert ends == [(False, False)] * (length - 1) + [(False, True)]


def test_cartpole_gives_the_rewards_of_the_stock_task():
    with opened("cartpole-swingup") as environment:
        from dm_control import suite

        _, rewards = watch(environment, seed=1, steps=20)
    start = np.random.default_rng(1).integers(2**31, size=2)[0]
    stock = suite.load("cartpole", "swingup", task_kwargs={"random": start})
    stock.reset()
    assert rewards == pytest.approx(
        [sum(stock.step(0.5).reward for _ in range(8)) for _ in rewards]
    )


def test_a_users_video_replaces_the_sky_and_in_the_hard_mode_the_floor(tmp_path):
    with video_writer(tmp_path / "mes vidéos" / "clip.mp4", 20) as add:
        for red in (0, 250):
            add(np.full((48, 64, 3), (red, 250, 0), np.uint8))
    for mode, floor_replaced in (("video_easy", False), ("video_hard", True)):
        with opened("cartpole-swingup", mode, tmp_path) as environment:
            frames, _ = watch(environment, seed=0)
        green = (frames[..., 1] > 235) & (frames[..., 2] < 15)
        assert green[:, 0].all()
        assert green[:, -1].all() == floor_replaced
        assert not green[0, 15:17, 15:17].any()
        assert (np.abs(np.diff(frames[:, 0, 0, 0].astype(int))) > 200).all()


def test_a_users_picture_covers_the_drawers_table(tmp_path):
    cv2.imwrite(str(tmp_path / "blue.png"), np.full((8, 8, 3), (255, 0, 0), np.uint8))
    with opened("drawer-close", "texture", tmp_path) as environment:
        red, _, blue = environment.reset(seed=0)[0][-1, 0]
    assert blue > red + 100


def test_a_background_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "cut.mp4").write_bytes(b"cut short")
    with (
        opened("cartpole-swingup", "video_easy", tmp_path) as environment,
        pytest.raises(InputError, match=r"cut\.mp4 cannot be read"),
    ):
        environment.reset(seed=0)
