import os
import time


def test_pruning_takes_only_frames_that_were_not_read_for_long(tmp_path, monkeypatch, pes):
    monkeypatch.setenv("PES_CACHE", str(tmp_path))
    days_since_read = {"frames/old.raw": 9, "frames/read.raw": 1, "checkpoints/old.safetensors": 9}
    for name, days in days_since_read.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(bytes(10))
        os.utime(tmp_path / name, (time.time() - days * 86400, time.time() - 9 * 86400))
    assert pes.json("cache")["bytes"] == {"checkpoints": 10, "frames": 20}
    assert "may be in use" in pes.refused("cache", "--prune-days", 0)
    assert pes.json("cache", "--prune-days", 7)["freed_bytes"] == 10
    assert {file.name for file in tmp_path.glob("*/*")} == {"read.raw", "old.safetensors"}
