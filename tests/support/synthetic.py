"""Tiny datasets and policies that need no simulator.

The task: reach a red spot, and close the gripper there. The first camera shows the spot's x and
the second its y, so a policy needs both.
"""

from dataclasses import replace

import numpy as np

from pes_models.anchors.anchor_set import build_anchors
from pes_models.dataset.episode import Episode, ReplayLog, Setup
from pes_models.dataset.folder import new_dataset, open_dataset
from pes_models.robot.actions import ActionSpec
from pes_models.robot.preprocess import Camera

SIZE = 32
DOWN = (1.0, 0.0, 0.0, 0.0)


def make_setup(cameras=("front", "side"), size=SIZE, task="reach", **actions):
    return Setup(task, tuple(Camera(name, size) for name in cameras), ActionSpec(**actions))


def render(camera, goal_xy, tool_xy):
    """A view from above, turned by an angle that the camera's name decides."""
    angle = sum(camera.name.encode())
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    axis = np.linspace(-0.16, 0.16, camera.size)
    table = np.stack(np.meshgrid(axis, axis), axis=-1) @ turn
    image = np.full((camera.size, camera.size, 3), 40.0)
    for channel, spot in ((0, goal_xy), (2, tool_xy)):
        image[..., channel] += 200 * np.exp(-((table - spot) ** 2).sum(axis=-1) / 0.03**2)
    return image.astype(np.uint8)


def film(setup, goal_xy, pose):
    images = {}
    for index, camera in enumerate(setup.cameras):
        seen_xy = goal_xy * np.eye(2)[index % 2]
        images[camera.name] = np.stack([render(camera, seen_xy, one[:2]) for one in pose])
    return images


def make_episode(setup=None, seed=0, steps=8):
    setup = setup or make_setup()
    goal_xy, start_xy = np.random.default_rng(seed).uniform(-0.08, 0.08, (2, 2))
    path_xy = goal_xy + (start_xy - goal_xy) * 0.75 ** np.arange(steps + 1)[:, None]
    poses = np.array([[*xy, 0.9, *DOWN] for xy in path_xy])
    action = np.zeros((steps, 7), np.float32)
    action[:, :2] = np.diff(path_xy, axis=0) / setup.actions.position_scale_m
    action[:, 6] = np.where(np.linalg.norm(path_xy[:-1] - goal_xy, axis=1) < 0.02, 1, -1)
    return Episode(
        setup=setup,
        images=film(setup, goal_xy, poses[:-1]),
        stamps_s=np.arange(steps) * setup.actions.period_s,
        pose=poses[:-1],
        gripper_width_m=np.full(steps, 0.08),
        target=poses[1:],
        action=action,
        success=True,
        scene={"goal_xy": goal_xy.tolist()},
        id=f"synthetic{seed:07d}",
    )


def replay_episode(source, setup, error_m=0.0, failure=None):
    steps = len(source)
    log = ReplayLog(
        source.source_id, np.arange(steps), np.full(steps, error_m), np.zeros(steps), failure
    )
    images = film(setup, np.array(source.scene["goal_xy"]), source.pose)
    return replace(source, setup=setup, images=images, replay=log, id=f"replay-{source.id}")


def write_dataset(path, episodes):
    with new_dataset(path, episodes[0].setup) as writer:
        for episode in episodes:
            writer.add(episode)
    return path


def make_dataset(path, setup=None, episodes=4, steps=8, seed=0):
    """Datasets with different seeds share no trajectory."""
    made = [make_episode(setup, 1000 * seed + index, steps) for index in range(episodes)]
    return write_dataset(path, made)


def make_replay(path, source_path, cameras=("back", "moved"), errors_m=None, failures=None):
    """`errors_m` and `failures` are dicts by the episode's position."""
    source = open_dataset(source_path)
    size = source.setup.cameras[0].size
    setup = replace(source.setup, cameras=tuple(Camera(name, size) for name in cameras))
    errors_m, failures = errors_m or {}, failures or {}
    replays = [
        replay_episode(episode, setup, errors_m.get(index, 0.0), failures.get(index))
        for index, episode in enumerate(source.episodes)
    ]
    return write_dataset(path, replays)


def make_policy(folder, setup=None, steps=5, **options):
    """Train a tiny policy, `folder/policy`, beside its `dataset` and `anchors.json`."""
    from perception_stitching.operations.train import train

    dataset = make_dataset(folder / "dataset", setup)
    build_anchors([dataset], folder / "anchors.json", count=8)
    train(dataset, folder / "anchors.json", folder / "policy", steps=steps, **options)
    return folder / "policy"
