"""What the recorder and the replay keep of the cameras: full frames, and a snapshot."""

from types import SimpleNamespace

import numpy as np
import pytest

from pes_calibration.restore.snapshot import CameraSnapshot, Snapshot
from pes_calibration.restore.snapshot_folder import read_snapshot
from pes_models.dataset.folder import open_dataset
from pes_ros.sessions.recording import Recording
from pes_ros.sessions.replaying import Replaying, ReplayPlan
from tests.support.cells.demonstrations import short_demonstrations
from tests.support.cells.teleop_cell import TeleopCell
from tests.support.full_views import HEIGHT, LENS, WIDTH, wall
from tests.support.graph.rigs import STAND_IN


class FilmedCell(TeleopCell):
    """Its cameras see walls. A snapshot comes at the tenth asking, and `asked_s` has each time."""

    def __init__(self, noise=0):
        self.moved_px, self.asked_s, self.noise = {"front": 0, "side": 0}, [], noise
        size = {"width": WIDTH, "height": HEIGHT, "size": 84}
        super().__init__(cameras=[one | size for one in STAND_IN["cameras"]])

    def image(self, camera):
        frame = wall(camera.name, self.moved_px[camera.name])
        grain = np.random.default_rng(0).integers(0, self.noise + 1, frame.shape, np.uint8)
        size = {"height": HEIGHT, "width": WIDTH, "step": 3 * WIDTH}
        return SimpleNamespace(encoding="rgb8", data=(frame + grain).ravel(), **size)

    def camera_snapshot(self):
        self.asked_s.append(self.time_s)
        views = {n: CameraSnapshot(wall(n, px), None, LENS) for n, px in self.moved_px.items()}
        return None if len(self.asked_s) % 10 else Snapshot(views)


@pytest.fixture
def cell(tmp_path):
    cell = FilmedCell().armed()
    cell.begin(Recording(cell, tmp_path))
    cell.until_phase("waiting")
    cell.hold(3)
    return cell


def record(cell, out, seconds=0.3):
    cell.tap("start")
    asked = len(cell.asked_s)
    cell.hold(seconds, "deadman", y=0.2)
    assert len(cell.asked_s) == asked
    cell.tap("accept")
    return open_dataset(out).episodes[-1]


def assert_kept(episode):
    assert list(read_snapshot(episode.snapshot.folder).cameras) == ["front", "side"]
    frames = list(episode.full_frames["side"])
    assert len(frames) == len(episode)
    assert np.abs(frames[-1].astype(int) - wall("side")).mean() < 3


def test_a_recording_keeps_both_and_a_still_scene_is_taken_once(cell, tmp_path):
    assert len(cell.asked_s) == 10
    assert_kept(record(cell, tmp_path))


def test_a_snapshot_from_before_a_move_is_dropped_and_taken_again(cell, tmp_path):
    cell.moved_px["side"] = 8
    cell.hold(0.1)
    assert list(read_snapshot(record(cell, tmp_path).snapshot.folder).cameras) == ["front"]
    cell.hold(2)
    again = read_snapshot(record(cell, tmp_path).snapshot.folder)
    assert np.array_equal(again.cameras["side"].color, wall("side", 8))


def test_full_frames_count_towards_the_limit_at_which_an_episode_ends(tmp_path, monkeypatch):
    for module in ("pes_models.files.limits", "pes_ros.sessions.episode_buffer"):
        monkeypatch.setattr(f"{module}.MAX_EPISODE_BYTES", 7_000_000)
    cell = FilmedCell(noise=30).armed()
    cell.begin(Recording(cell, tmp_path))
    cell.until_phase("waiting")
    cell.until(lambda: not cell.gate.just_armed)
    cell.tap("start")
    cell.until_phase("ended")
    assert "limit" in cell.said[-1].message
    cell.tap("accept")
    assert len(open_dataset(tmp_path).episodes[0].full_frames) == 2


def test_a_replay_keeps_both_even_once_it_is_rejected(tmp_path):
    cell = FilmedCell().armed()
    source = short_demonstrations(tmp_path / "source", cell.rig)
    plan = ReplayPlan(source, tmp_path / "out", only=(1,))
    session = cell.begin(Replaying(cell, plan))
    cell.until_phase("waiting")
    cell.hold(1.5, "deadman")
    cell.press_start()
    cell.until(lambda: session.episodes)
    assert session.successes == 1, session.outcome
    assert_kept(open_dataset(plan.out).episodes[0])
    session.reject_last()
    assert_kept(open_dataset(plan.out).episodes[0])
