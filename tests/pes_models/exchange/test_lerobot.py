import json
import shutil
import struct
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pes_models.dataset.split import is_held_out
from pes_models.exchange.lerobot.names import column_names, named_state
from tests.support.exchange.files import (
    LEROBOT,
    assert_lerobot_known,
    assert_same,
    imported,
    refusal,
)

FRONT, SIDE = "observation.images.front", "observation.images.side"
TABLE = "data/chunk-000/episode_000001.parquet"
VIDEO = f"videos/chunk-000/{FRONT}/episode_000001.mp4"


def edit_info(root, **changes):
    path = root / "meta/info.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_cell(root, key, value):
    table = pq.read_table(root / TABLE)
    cells = table[key].to_pylist()
    cells[2] = value
    column = pa.array(cells, table[key].type)
    pq.write_table(table.set_column(table.column_names.index(key), key, column), root / TABLE)


def huge_png():
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    header = b"IHDR" + struct.pack(">IIBBBBB", 9000, 9000, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT")


def link_video_outside(root):
    (root / VIDEO).symlink_to((root / VIDEO).rename(root.parent / "outside.mp4"))


@pytest.mark.parametrize("version", ["v21", "v3"])
def test_datasets_that_lerobot_wrote_import_with_the_right_values(pes, samples, version):
    assert_lerobot_known(pes, samples / f"lerobot_{version}")


def test_both_versions_give_the_same_episodes(pes, samples):
    old, new = (samples / f"lerobot_{version}" for version in ("v21", "v3"))
    options = (*LEROBOT, "--cameras", SIDE)
    assert_same(imported(pes, old, *options)[1], imported(pes, new, *options)[1])


def test_the_meaning_of_actions_is_asked(pes, samples):
    assert "--actions" in refusal(pes, samples / "lerobot_v3")
    assert "--gripper" in refusal(pes, samples / "lerobot_v3", "--actions", "absolute")


@pytest.mark.parametrize(
    ("names", "columns", "rotation"),
    [
        ("x y z roll pitch yaw pad gripper", [0, 1, 2, 3, 4, 5, 7], "rpy"),
        ("ee.gripper_pos ee.x ee.y ee.z ee.wx ee.wy ee.wz", [1, 2, 3, 4, 5, 6, 0], "rotvec"),
        ("x y z rx ry rz gripper gripper", [0, 1, 2, 3, 4, 5, 6, 7], None),
        ("shoulder_pan.pos shoulder_lift.pos elbow_flex.pos gripper.pos", [], None),
    ],
)
def test_column_names_settle_only_what_they_can(names, columns, rotation):
    found = named_state({"s": column_names({"motors": names.split()}, len(names.split()))})
    assert (found.state or [], found.rotation) == ([f"s[{index}]" for index in columns], rotation)


def test_a_validation_split_is_held_out(pes, samples):
    edit_info(samples / "lerobot_v3", splits={"train": "0:2", "val": "2:3"})
    _, episodes = imported(pes, samples / "lerobot_v3", *LEROBOT)
    assert list(map(is_held_out, episodes)) == [False, False, True]


@pytest.mark.parametrize(
    ("damage", "field", "problem"),
    [
        (lambda root: edit_cell(root, "action", [np.nan] * 8), "action", "NaN"),
        (lambda root: edit_cell(root, "observation.state", None), "observation.state", "read"),
        (lambda root: edit_cell(root, "timestamp", 0.0), "timestamp", "does not increase"),
        (lambda root: edit_cell(root, "episode_index", 7), "action", "has 5 steps"),
        (lambda root: edit_cell(root, SIDE, {"bytes": b"?"}), SIDE, "step 2"),
        (lambda root: edit_cell(root, SIDE, {"bytes": huge_png()}), SIDE, "limit"),
        (lambda root: edit_cell(root, SIDE, {"path": "../a.png"}), SIDE, "outside the dataset"),
        (lambda root: (root / TABLE).write_bytes(b"PAR1"), "action", "cannot be read"),
        (lambda root: (root / VIDEO).unlink(), FRONT, "missing"),
        (lambda root: (root / VIDEO).write_bytes((root / VIDEO).read_bytes()[:600]), FRONT, ""),
        (
            lambda root: (root / VIDEO).write_text(
                "ffconcat version 1.0\nfile episode_000000.mp4\n"
            ),
            FRONT,
            "read",
        ),
        (link_video_outside, FRONT, "outside the dataset"),
    ],
)
def test_a_damaged_episode_is_named_and_the_rest_import(pes, samples, damage, field, problem):
    root = samples / "lerobot_v21"
    damage(root)
    report, _ = imported(pes, root, *LEROBOT)
    (fault,) = report["skipped"]
    assert report["episodes"] == 2
    assert (fault["file"], fault["episode"], fault["field"]) == (str(root), "episode 1", field)
    assert problem in fault["problem"]


def test_faults_in_the_list_of_episodes_are_named(pes, samples):
    listing = samples / "lerobot_v21/meta/episodes.jsonl"
    first, second, _ = listing.read_text().splitlines()
    listing.write_text("\n".join([first, second.replace(": 6", ": 6000000000"), "{"]))
    report, _ = imported(pes, samples / "lerobot_v21", *LEROBOT)
    unreadable, too_long = (fault["message"] for fault in report["skipped"])
    assert ("line 3" in unreadable, "limit" in too_long, report["episodes"]) == (True, True, 1)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"data_path": "../lerobot_v3/data/chunk-000/file-000.parquet"}, "outside the dataset"),
        ({"data_path": "{episode_index:9999999999d}"}, "no file"),
        ({"codebase_version": "v1.6"}, "v1.6"),
        ({"features": []}, "damaged"),
        ({"fps": 0}, "fps"),
    ],
)
def test_a_wrong_description_is_refused(pes, samples, changes, named):
    edit_info(samples / "lerobot_v21", **changes)
    assert named in refusal(pes, samples / "lerobot_v21", *LEROBOT)


def test_a_dataset_in_the_hugging_face_cache_imports(pes, samples):
    root = shutil.copytree(samples / "lerobot_v3", samples / "datasets--a--b/snapshots/0123")
    (blobs := root.parents[1] / "blobs").mkdir()
    for number, file in enumerate([path for path in root.rglob("*") if path.is_file()]):
        file.symlink_to(file.rename(blobs / str(number)))
    assert_lerobot_known(pes, root)
