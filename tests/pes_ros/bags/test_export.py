"""Exports, as other tools' readers see them and as they come back."""

import subprocess
import sys
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import PoseStamped
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from mcap_ros2.writer import Writer as Ros2Writer
from rclpy.serialization import deserialize_message
from rclpy.validate_full_topic_name import validate_full_topic_name
from rosbags.rosbag2 import Reader
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import UInt8MultiArray

from pes_models.dataset.folder import open_dataset
from pes_models.progress import silent
from pes_ros.bags.storage.message_types import typestore
from pes_ros.bags.writer import write
from pes_ros.message_fields import pose_of, stamp_of
from tests.support.bag_recordings import assert_same, episode_of, read, write_bag
from tests.support.synthetic import (
    make_dataset,
    make_episode,
    make_setup,
    replay_episode,
    write_dataset,
)

pytestmark = pytest.mark.slow

KINDS = {kind.__name__: kind for kind in (Image, JointState, PoseStamped, UInt8MultiArray)}


def export(folder, episodes):
    write(open_dataset(write_dataset(folder / "dataset", episodes)), folder / "bags", silent)
    return folder / "bags"


@pytest.mark.parametrize("decoder", ["mcap_ros2", "rclpy"])
def test_other_readers_see_the_pixels_poses_and_actions(tmp_path, decoder):
    episode, found = make_episode(), defaultdict(list)
    bag = export(tmp_path, [episode]) / "episode_000000"
    with (bag / "episode_000000.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        assert reader.get_header().profile == "ros2"
        for schema, channel, record, message in reader.iter_decoded_messages():
            if decoder == "rclpy":
                message = deserialize_message(record.data, KINDS[schema.name.split("/")[-1]])
            found[channel.topic.removeprefix("/episode/")].append(message)
    for name, expected in episode.images.items():
        images = found[f"cameras/{name}/image_raw"]
        assert {(one.encoding, one.width, one.step) for one in images} == {("rgb8", 32, 96)}
        assert b"".join(bytes(one.data) for one in images) == expected.tobytes()
    for name in ("pose", "target"):
        poses = [pose_of(message).as_array() for message in found[name]]
        np.testing.assert_array_equal(poses, getattr(episode, name))
    np.testing.assert_array_equal([one.position for one in found["action"]], episode.action)
    assert [one.position[0] for one in found["gripper"]] == episode.gripper_width_m.tolist()
    np.testing.assert_allclose(list(map(stamp_of, found["pose"])), episode.stamps_s, atol=1e-9)

    metadata = yaml.safe_load((bag / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert metadata["storage_identifier"] == "mcap"
    with Reader(bag) as reader:
        assert len(list(reader.messages())) == sum(map(len, found.values()))


def test_a_round_trip_keeps_every_value(tmp_path):
    setup = replace(make_setup(rate_hz=15, reference="target"), robot="Panda")
    extras = {"joint_positions": np.ones((8, 7), np.float32), "held_out": np.ones(8, bool)}
    episodes = [
        replace(make_episode(setup, seed=1), extras=extras, success=None),
        replay_episode(make_episode(setup, seed=2), setup, 0.003, failure="It slipped"),
        replace(make_episode(setup, seed=3, steps=3), stamps_s=np.array([0.1, -4.0, -4.0])),
        replace(make_episode(setup, seed=4, steps=1), stamps_s=np.array([1.75e9 + 1 / 3])),
    ]
    found, notes = read(export(tmp_path, episodes))
    assert notes == ""
    for back, episode in zip(found, episodes, strict=True):
        assert_same(back, episode)


def test_any_camera_name_gives_a_valid_topic_of_its_own_and_no_other_file(tmp_path):
    names = ("side+orbit-20", "side/orbit_20", "../../up", "..", "3d", "caméra", "/arm/target_pose")
    episode = make_episode(make_setup(names, size=8, task="../task"), steps=2)
    bags = export(tmp_path / "a" / "b", [episode])
    written = {path.relative_to(bags.parent).as_posix() for path in tmp_path.rglob("*.*")}
    bag = "bags/episode_000000"
    assert written == {
        "dataset/episode_000000.h5",
        f"{bag}/metadata.yaml",
        f"{bag}/episode_000000.mcap",
    }
    with Reader(bags / "episode_000000") as reader:
        assert len(reader.topics) == len(names) + 5
        for topic in reader.topics:
            assert validate_full_topic_name(topic)
            assert topic.startswith("/episode/")
    assert_same(episode_of(bags), episode)


def test_an_export_imports_with_fewer_cameras_and_without_the_others_extras(tmp_path):
    extras = {"first_frame_1": np.zeros((4, 4, 3), np.uint8), "joint_positions": np.ones((8, 7))}
    episode = replace(make_episode(), extras=extras)
    back = episode_of(export(tmp_path, [episode]), cameras=["side"], size=16)
    assert (back.id, list(back.images), list(back.extras)) == (
        episode.id,
        ["side"],
        ["joint_positions"],
    )
    halved = episode.images["side"].reshape(8, 16, 2, 16, 2, 3).mean(axis=(2, 4))
    np.testing.assert_allclose(back.images["side"], halved, atol=0.5)


def test_what_is_kept_by_slot_follows_its_camera(tmp_path):
    guide, stamps_s = np.ones((4, 4, 3), np.uint8), np.arange(16.0).reshape(8, 2)
    episode = replace(make_episode(), extras={"first_frame_2": guide, "image_stamps_s": stamps_s})
    back = episode_of(export(tmp_path, [episode]), cameras=["side", "front"])
    expected = {"first_frame_1": guide, "image_stamps_s": stamps_s[:, ::-1]}
    np.testing.assert_equal(back.extras, expected)


def test_a_cut_export_or_a_foreign_bag_among_exports_is_reported(tmp_path, sent, rig):
    bags = export(tmp_path, [make_episode(seed=seed) for seed in range(2)])
    file = bags / "episode_000000" / "episode_000000.mcap"
    file.write_bytes(file.read_bytes()[:2000])
    write_bag(bags / "foreign", sent)
    (cut, whole, foreign), _ = read(bags)
    assert (cut.episode, whole.id) == ("episode_000000", make_episode(seed=1).id)
    assert "Import it with --rig" in str(foreign)
    assert "without --rig" in str(read(bags, rig)[0][1])


def test_a_file_from_mcaps_own_ros2_writer_imports(tmp_path, sent, rig, plain):
    with Ros2Writer(str(tmp_path / "take.mcap")) as writer:
        schemas = {
            kind: writer.register_msgdef(kind, typestore().generate_msgdef(kind, ros_version=2)[0])
            for kind in {one.kind for one in sent}
        }
        for one in sent:
            writer.write_message(one.topic, schemas[one.kind], one.message, one.arrival_ns)
    assert_same(episode_of(tmp_path / "take.mcap", rig), plain)


def test_the_commands_export_and_import_again(tmp_path, pes, sent, rig, plain):
    dataset, bags = make_dataset(tmp_path / "dataset", episodes=2), tmp_path / "my bags"
    pes.json("export", dataset, "--format", "mcap", "--out", bags)
    assert pes.json("export", dataset, "--format", "mcap", "--out", bags, "--force")["steps"] == 16
    assert pes.json("import", bags, "--out", tmp_path / "back")["episodes"] == 2
    assert_same(open_dataset(tmp_path / "back").episodes[1], open_dataset(dataset).episodes[1])

    write_bag(tmp_path / "lab" / "take_1", sent)
    write_bag(tmp_path / "lab" / "take_2", sent[:1])
    status, _, err = pes.run("import", tmp_path / "lab", "--rig", rig, "--out", tmp_path / "ours")
    assert status == 0
    assert "take_2" in err
    (episode,) = open_dataset(tmp_path / "ours").episodes
    assert_same(episode, plain)


def test_bags_need_neither_ros_nor_torch_nor_the_simulator(tmp_path, sent, rig):
    script = (
        "import sys\n"
        "for name in ('rclpy', 'std_msgs', 'sensor_msgs', 'torch', 'robosuite'):\n"
        "    sys.modules[name] = None\n"
        "from perception_stitching import export, import_dataset\n"
        "import_dataset('bag', 'dataset', rig=sys.argv[1])\n"
        "export('dataset', 'out', format='mcap')\n"
    )
    write_bag(tmp_path / "bag", sent)
    subprocess.run([sys.executable, "-c", script, rig], cwd=tmp_path, check=True)
    assert len(episode_of(tmp_path / "out")) == 20
