"""However the messages were stored, the episode is the same."""

import random
import shutil
import sqlite3
import struct
import tracemalloc

import lz4.frame
import numpy as np
import pytest
import yaml
import zstandard
from mcap.data_stream import RecordBuilder
from mcap.reader import make_reader
from mcap.records import Chunk
from mcap.writer import CompressionType

from pes_models.dataset.episode import Episode
from pes_models.exchange.importer import DamagedEpisode
from pes_ros.bags.reader import BAG_IMPORTER
from pes_ros.bags.storage.records import MCAP
from tests.support.bag_recordings import (
    START_S,
    assert_same,
    demonstration,
    episode_of,
    read,
    write_bag,
    write_mcap,
)

pytestmark = pytest.mark.slow

UNPACKED = {"compression": CompressionType.NONE}
MCAP_OPTIONS = [
    UNPACKED,
    {"compression": CompressionType.LZ4},
    {"compression": CompressionType.ZSTD},
    {"use_chunking": False},
]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write_split(folder, sent, storage="MCAP", parts=12):
    """As rosbag2 names the parts, of which the tenth sorts before the second."""
    folder.mkdir()
    names = []
    for number, indexes in enumerate(np.array_split(range(len(sent)), parts)):
        part = write_bag(folder / "part", [sent[index] for index in indexes], storage)
        (file,) = part.glob("part.*")
        names.append(file.rename(folder / f"take_{number}{file.suffix}").name)
        shutil.rmtree(part)
    listed = {"relative_file_paths": names, "message_count": len(sent)}
    (folder / "metadata.yaml").write_text(yaml.safe_dump({"rosbag2_bagfile_information": listed}))
    return folder


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("compression", ["NONE", "FILE", "MESSAGE"])
def test_storage_and_compression_are_told_from_the_content_under_any_path(
    tmp_path, sent, rig, plain, storage, compression
):
    bag = write_bag(tmp_path / "bag", sent, storage, compression)
    bag = bag.rename(tmp_path / "prise n°1 à côté? 100% #2")
    before = contents(tmp_path)
    assert read(bag, rig)[1] == ""
    assert_same(episode_of(bag / "metadata.yaml", rig), plain)
    assert contents(tmp_path) == before
    (bag / "metadata.yaml").unlink()
    next(bag.iterdir()).rename(bag / "no suffix")
    assert_same(episode_of(bag, rig), plain)


@pytest.mark.parametrize("options", MCAP_OPTIONS)
def test_an_mcap_file_that_was_never_closed_gives_all_that_it_holds(
    tmp_path, sent, rig, plain, options
):
    file = write_mcap(tmp_path / "bag.mcap", sent, **options)
    assert_same(episode_of(file, rig), plain)
    content = file.read_bytes()
    (summary_start,) = struct.unpack("<Q", content[-28:-20])
    data = content[: summary_start - 13]
    for tail in (b"", b"\x05\xff", bytes(4096)):
        file.write_bytes(data + tail)
        (episode,), notes = read(file, rig)
        assert_same(episode, plain)
        assert "bag.mcap, episode 0: it was never closed" in notes

    file.write_bytes(data[: len(data) * 2 // 3])
    episode = episode_of(file, rig)
    assert 10 <= len(episode) <= 14
    np.testing.assert_array_equal(episode.images["side"], plain.images["side"][: len(episode)])
    np.testing.assert_array_equal(episode.action[:-1], plain.action[: len(episode) - 1])


@pytest.mark.parametrize(("storage", "compression"), [("SQLITE3", "NONE"), ("MCAP", "FILE")])
def test_a_file_that_was_cut_off_gives_its_start_and_says_so(tmp_path, rig, storage, compression):
    sent = demonstration(seconds=2)
    bag = write_bag(tmp_path / "bag", sent, storage, compression)
    whole = episode_of(bag, rig)
    (file,) = bag.glob("bag.*")
    file.write_bytes(file.read_bytes()[:-50_000])
    (episode,), notes = read(bag, rig)
    assert 20 < len(episode) < 40
    np.testing.assert_array_equal(episode.images["side"], whole.images["side"][: len(episode)])
    assert "cut off" in notes
    assert f"of the {len(sent)} messages" in notes


def test_messages_left_in_sqlites_log_are_read_and_the_input_is_untouched(
    tmp_path, sent, rig, plain
):
    live = write_bag(tmp_path / "live", sent, "SQLITE3")
    (live / "metadata.yaml").unlink()
    database = sqlite3.connect(live / "live.db3", isolation_level=None)
    rows = database.execute("SELECT * FROM messages").fetchall()
    database.execute("DELETE FROM messages")
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA synchronous = OFF")
    database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
    killed = shutil.copytree(live, tmp_path / "killed")
    database.close()
    before = contents(killed)
    assert_same(episode_of(killed, rig), plain)
    assert contents(killed) == before
    (killed / "live.db3-wal").unlink()
    assert read(killed, rig)[0][0].problem == "holds no messages"


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_split_bag_is_one_episode_with_or_without_its_metadata(
    tmp_path, sent, rig, plain, storage
):
    bag = write_split(tmp_path / "renamed", sent, storage)
    assert_same(episode_of(bag, rig), plain)
    (bag / "metadata.yaml").write_text("rosbag2_bagfile_information: {relative_file_pa")
    (first,) = bag.glob("take_0.*")
    (bag / f"take_12{first.suffix}").touch()
    (bag / f"{first.name}.zstd").write_bytes(zstandard.compress(first.read_bytes())[:100])
    (episode,), notes = read(bag, rig)
    assert_same(episode, plain)
    assert "read as one episode" in notes


def test_a_missing_part_is_named_and_metadata_leads_to_no_other_folder(tmp_path, sent, rig):
    bag = write_split(tmp_path / "bag", sent, parts=2)
    (bag / "take_1.mcap").rename(tmp_path / "take_1.mcap")
    metadata = bag / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("take_1", "../take_1"))
    (damaged,), _ = read(bag, rig)
    assert "'take_1.mcap' is listed in metadata.yaml, but is missing" in str(damaged)


def test_bags_and_lone_files_come_in_natural_order_and_a_ruined_one_blocks_none(tmp_path, rig):
    def take(number):
        return demonstration(0.3, seed=number, start_s=START_S - 60 * number)

    for number in (10, 2):
        write_mcap(tmp_path / "day 1" / f"demo_{number}.mcap", take(number))
        write_bag(tmp_path / "day 2" / f"demo_{number}", take(number + 1), "SQLITE3")
    (tmp_path / "day 1" / "demo_5.mcap").write_bytes(b"ruined" * 100)
    (tmp_path / "day 1" / "notes.txt").write_text("The cube was red.")
    (tmp_path / "day 1" / "up").symlink_to(tmp_path)
    first, damaged, *rest = read(tmp_path, rig)[0]
    assert [round(one.pose[0, 1] * 100) for one in (first, *rest)] == [2, 10, 3, 11]
    assert (damaged.file, damaged.episode) == (str(tmp_path), "day 1/demo_5.mcap")


def test_the_order_of_writing_changes_nothing(tmp_path, sent, rig, plain):
    shuffled = random.Random(0).sample(sent, len(sent))
    assert_same(episode_of(write_mcap(tmp_path / "shuffled.mcap", shuffled), rig), plain)


def test_a_wrong_checksum_in_a_closed_file_is_damage(tmp_path, sent, rig):
    file = write_mcap(tmp_path / "bag.mcap", sent, **UNPACKED)
    content = bytearray(file.read_bytes())
    content[3000] ^= 1
    file.write_bytes(content)
    assert "'bag.mcap' cannot be read (the chunk at byte" in str(read(file, rig)[0][0])


def test_a_chunk_that_declares_too_much_is_refused_before_it_is_unpacked(tmp_path, sent, rig):
    file = write_mcap(tmp_path / "bag.mcap", sent)
    with file.open("r+b") as stream:
        stream.seek(make_reader(stream).get_summary().chunk_indexes[0].chunk_start_offset + 25)
        stream.write(struct.pack("<Q", 1 << 40))
    assert "over 1 GiB, which is the limit" in str(read(file, rig)[0][0])


@pytest.mark.parametrize(
    ("name", "pack"), [("zstd", zstandard.compress), ("lz4", lz4.frame.compress)]
)
@pytest.mark.parametrize("declared", [100, 32 << 20])
def test_a_decompression_bomb_is_refused_within_the_size_that_it_declares(
    tmp_path, rig, name, pack, declared
):
    chunk = RecordBuilder()
    Chunk(name, pack(bytes(128 << 20)), 0, 0, 0, declared).write(chunk)
    (file := tmp_path / "bomb.mcap").write_bytes(MCAP + chunk.end() + MCAP)
    tracemalloc.start()
    (damaged,), _ = read(file, rig)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "the record at byte 0 is broken" in str(damaged)
    assert peak_bytes < 3 * declared + (16 << 20)


@pytest.mark.parametrize(("storage", "compression"), [("MCAP", "NONE"), ("SQLITE3", "MESSAGE")])
def test_random_damage_gives_an_episode_or_a_report_and_never_a_crash(
    tmp_path, rig, storage, compression
):
    (file,) = write_bag(tmp_path / "bag", demonstration(0.15), storage, compression).glob("bag.*")
    content, rng, kinds = file.read_bytes(), random.Random(0), set()
    for _ in range(40):
        broken = bytearray(content[: rng.choice([len(content), rng.randrange(len(content))])])
        for _ in range(rng.choice([1, 10, 100])):
            broken[rng.randrange(len(broken))] = rng.randrange(256)
        file.write_bytes(broken)
        kinds.add(type(read(file, rig)[0][0]))
    assert kinds == {Episode, DamagedEpisode}


def test_other_files_are_not_taken_for_bags_and_ros_1_gets_its_converter(tmp_path, rig):
    (tmp_path / "demo.hdf5").write_bytes(b"\x89HDF\r\n\x1a\n")
    assert not BAG_IMPORTER.recognises(tmp_path)
    (tmp_path / "old.bag").write_bytes(b"#ROSBAG V2.0\n")
    assert "rosbags-convert" in str(read(tmp_path, rig)[0][0])
