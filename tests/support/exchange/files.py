"""Files in robomimic's layout, and checks that several tests share."""

import json
from dataclasses import fields, replace

import h5py
import numpy as np

from pes_models.dataset.episode import Episode
from pes_models.dataset.folder import open_dataset
from pes_models.dataset.split import is_held_out, with_split
from pes_models.robot.geometry import Pose
from tests.support.exchange import known
from tests.support.synthetic import make_episode, make_setup, replay_episode, write_dataset

DELTA = ("--actions", "delta", "--action-scale", "0.05,0.5")
LEROBOT = ("--actions", "absolute", "--gripper", "1,0")


def known_demo(episode):
    return {
        "actions": known.LABELS,
        "obs/robot0_eef_pos": known.poses(episode)[:, :3],
        "obs/robot0_eef_quat": known.poses(episode)[:, 3:],
        "obs/robot0_gripper_qpos": known.WIDTH_M[:, None] * [0.5, -0.5],
        **{f"obs/{name}_image": known.frames(episode, name) for name in known.CAMERAS},
    }


def write_demos(path, demos=None, masks=None, **changes):
    """As from a real robot, so the file says nothing about its actions. None removes a key."""
    demos = demos or {f"demo_{index}": known_demo(index) for index in range(known.EPISODES)}
    environment = {"env_name": "reach", "type": 2, "env_kwargs": {"control_freq": known.RATE_HZ}}
    with h5py.File(path, "w") as file:
        file.create_group("data").attrs["env_args"] = json.dumps(environment)
        for name, demo in demos.items():
            for key, values in (demo | changes).items():
                if values is not None:
                    file[f"data/{name}/{key}"] = values(demo) if callable(values) else values
        for mask, names in (masks or {}).items():
            file[f"mask/{mask}"] = np.array(names, dtype="S")
    return path


def imported(pes, file, *options):
    """The report, and the episodes."""
    out = file.with_name(f"imported_{len(list(file.parent.iterdir()))}")
    return pes.json("import", file, *options, "--out", out), open_dataset(out).episodes


def refusal(pes, file, *options):
    out = file.with_name("refused")
    message = pes.refused("import", file, *options, "--out", out)
    assert not out.exists()
    return message


def assert_known(episode, index, video=()):
    """Cameras in `video` were compressed, which blurs the edge between the two colours."""
    assert np.allclose(episode.pose[:, :3], known.poses(index)[:, :3], atol=1e-6)
    assert worst_angle_rad(episode.pose, known.poses(index)) < 1e-5
    assert np.allclose(episode.target[:, :3], known.poses(index, 1)[:, :3], atol=1e-6)
    assert np.allclose(episode.gripper_width_m, known.WIDTH_M, atol=1e-6)
    assert np.allclose(episode.action, known.LABELS, atol=1e-5)
    assert np.allclose(episode.stamps_s, np.arange(known.STEPS) / known.RATE_HZ, atol=1e-6)
    for camera in episode.setup.cameras:
        expected = np.stack([camera.prepare(frame) for frame in known.frames(index, camera.name)])
        error = np.abs(episode.images[camera.name].astype(int) - expected)
        if camera.name in video:
            assert error[:, np.r_[:28, -28:0]].max() <= 8
        else:
            assert not error.any()


def worst_angle_rad(poses, others):
    pairs = zip(map(Pose.from_array, poses), map(Pose.from_array, others), strict=True)
    return max(one.angle_rad(other) for one, other in pairs)


def assert_same(first, second):
    """In all that an export carries."""

    def same(one, other):
        if isinstance(one, np.ndarray):
            return one.dtype == other.dtype and np.array_equal(one, other)
        if hasattr(one, "keys"):
            return set(one) == set(other) and all(same(one[key], other[key]) for key in one)
        return same(vars(one), vars(other)) if hasattr(one, "source_step") else one == other

    for one, other in zip(first, second, strict=True):
        assert [
            field.name
            for field in fields(Episode)
            if field.name not in ("snapshot", "full_frames")
            and not same(getattr(one, field.name), getattr(other, field.name))
        ] == []


def rich_dataset(path, setup=None):
    """It has everything that an episode can hold, and camera names that look like paths."""
    setup = setup or make_setup(("../../up", "/root+é"), rate_hz=12.5, reference="target")
    setup = replace(
        setup, cameras=(replace(setup.cameras[0], crop=(4, 2, 50, 50)), *setup.cameras[1:])
    )
    random = np.random.default_rng(0)
    first, second, third = (make_episode(setup, seed, 4 + seed) for seed in range(3))
    extras = {"joints": random.random((4, 7)), "first_frame_1": np.full((9, 9, 3), 7, np.uint8)}
    noise = {
        name: random.integers(256, size=one.shape, dtype=np.uint8)
        for name, one in first.images.items()
    }
    episodes = [
        replace(first, images=noise, extras=extras, stamps_s=1.7e9 + random.random(4).cumsum() / 9),
        with_split(replace(second, success=None, scene=None), held_out=True),
        replace(replay_episode(third, setup, 0.003, failure="It slipped."), success=False),
    ]
    assert list(map(is_held_out, episodes)) == [False, True, False]
    return write_dataset(path, episodes)


def assert_robomimic_images(pes, folder):
    """Importing what robomimic drew agrees with its own file, and with drawing the states here."""
    report, episodes = imported(pes, folder / "images.hdf5", "--size", 32)
    assert (report["format"], report["held_out"], report["skipped"]) == ("robomimic", 1, [])
    _, drawn = imported(pes, folder / "states.hdf5", "--size", 32, "--cameras", "agentview")
    assert replace(episodes[0].setup, cameras=(), render_quality="fast") == replace(
        drawn[0].setup, cameras=()
    )
    with h5py.File(folder / "images.hdf5") as file:
        for index, (episode, twin) in enumerate(zip(episodes, drawn, strict=True)):
            demo = file[f"data/demo_{index}"]
            assert np.array_equal(episode.images["frontview"], demo["obs/frontview_image"])
            assert np.allclose(episode.action, demo["actions"])
            assert is_held_out(episode) == (f"demo_{index}".encode() in list(file["mask/valid"]))
            assert (episode.id, is_held_out(episode)) == (twin.id, is_held_out(twin))
            for name in ("pose", "target"):
                poses, others = getattr(episode, name), getattr(twin, name)
                assert np.allclose(poses[:, :3], others[:, :3], atol=1e-5)
                assert worst_angle_rad(poses, others) < 1e-4
            assert np.allclose(episode.gripper_width_m, twin.gripper_width_m, atol=1e-4)
            theirs, ours = (one.images["agentview"].astype(int) for one in (episode, twin))
            assert np.abs(theirs - ours).mean() < np.abs(theirs[:, ::-1] - ours).mean() / 2


def assert_lerobot_known(pes, folder):
    report, episodes = imported(pes, folder, *LEROBOT)
    assert (report["format"], report["cameras"]) == ("lerobot", list(known.CAMERAS))
    assert (report["episodes"], report["skipped"], report["notes"]) == (known.EPISODES, [], [])
    assert (episodes[0].setup.task, episodes[0].setup.actions.rate_hz) == ("reach", known.RATE_HZ)
    for index, episode in enumerate(episodes):
        assert_known(episode, index, video=["front"])
