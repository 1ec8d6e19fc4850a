"""Writes a LeRobot dataset of any length, with videos, for measuring its import."""

import json
from pathlib import Path

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pes_models.exchange.lerobot.folder import INFO
from pes_models.exchange.lerobot.writer import ACTION, STATE

RATE_HZ = 20
CAMERAS = ("observation.images.front", "observation.images.wrist")
_HEIGHT, _WIDTH = 96, 128
_STEP_M = 0.002


def write_sample(root: Path, episodes: int, steps: int, version: str = "v3.0") -> None:
    """Write a dataset with metric actions. v3 shares its files, and v2.1 has some an episode."""
    shared = version == "v3.0"
    name = "chunk-000/file-000" if shared else "chunk-000/episode_{episode_index:06d}"
    picture = {"dtype": "video", "shape": [_HEIGHT, _WIDTH, 3]}
    info = {
        "codebase_version": version,
        "fps": RATE_HZ,
        "data_path": f"data/{name}.parquet",
        "video_path": f"videos/{{video_key}}/{name}.mp4",
        "features": dict.fromkeys(CAMERAS, picture)
        | {
            STATE: {
                "dtype": "float32",
                "shape": [8],
                "names": [*"xyz", "qx", "qy", "qz", "qw", "gripper"],
            },
            ACTION: {"dtype": "float32", "shape": [7]},
        },
    }
    _new(root / INFO).write_text(json.dumps(info))
    rows = [{"episode_index": index, "length": steps} for index in range(episodes)]
    for held in [range(episodes)] if shared else [[index] for index in range(episodes)]:
        file = name.format(episode_index=held[0])
        tables = [_table(index, steps) for index in held]
        with pq.ParquetWriter(_new(root / f"data/{file}.parquet"), tables[0].schema) as writer:
            for table in tables:
                writer.write_table(table)
        for key in CAMERAS:
            _write_video(_new(root / f"videos/{key}/{file}.mp4"), len(held), steps)
    if shared:
        starts_s = np.arange(episodes) * steps / RATE_HZ
        listing = pa.Table.from_pylist(rows)
        for key in CAMERAS:
            listing = listing.append_column(f"videos/{key}/from_timestamp", [starts_s])
        pq.write_table(listing, _new(root / "meta/episodes/chunk-000/file-000.parquet"))
    else:
        (root / "meta/episodes.jsonl").write_text("\n".join(map(json.dumps, rows)))


def _new(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _table(index: int, steps: int) -> pa.Table:
    state = np.tile([0.3, index * 1e-4, 0.2, 1, 0, 0, 0, 0.08], (steps, 1))
    state[:, 0] += _STEP_M * np.arange(steps)
    return pa.table(
        {
            STATE: state.tolist(),
            ACTION: [[_STEP_M, 0, 0, 0, 0, 0, -1.0]] * steps,
            "timestamp": np.arange(steps) / RATE_HZ,
            "episode_index": np.full(steps, index),
        }
    )


def _write_video(path: Path, episodes: int, steps: int) -> None:
    """One episode is encoded, and its packets are repeated."""
    blocks = np.random.default_rng(0).integers(256, size=(6, 8, 3), dtype=np.uint8)
    scene = blocks.repeat(_HEIGHT // 6, axis=0).repeat(_WIDTH // 8, axis=1)
    with av.open(str(path), "w") as container:
        # A key frame in every two is LeRobot's own setting.
        stream = container.add_stream("libx264", RATE_HZ, {"g": "2", "bf": "0"})
        stream.height, stream.width = _HEIGHT, _WIDTH
        frames = [av.VideoFrame.from_ndarray(np.roll(scene, at, axis=1)) for at in range(steps)]
        encoded = [packet for frame in (*frames, None) for packet in stream.encode(frame)]
        for number in range(episodes * steps):
            source = encoded[number % steps]
            packet = av.Packet(bytes(source))
            packet.stream, packet.time_base = stream, source.time_base
            packet.pts = packet.dts = number
            packet.is_keyframe = source.is_keyframe
            container.mux(packet)
