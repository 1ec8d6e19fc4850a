import numpy as np
import pytest

from pes_calibration.restore.stored_snapshot import stored_snapshot
from pes_models.dataset.folder import open_dataset
from pes_models.runtime.inference import open_runtime
from tests.support.graph import pipeline

pytestmark = pytest.mark.slow


def test_record_replay_anchors_train_stitch_and_deploy_over_dds(tmp_path):
    pipeline.record(tmp_path / "demonstrations", 2)
    pipeline.replay(tmp_path / "demonstrations", tmp_path / "replays")
    sources = open_dataset(tmp_path / "demonstrations").episodes
    replays = open_dataset(tmp_path / "replays").episodes
    assert len(sources) == 2
    for source, replay in zip(sources, replays, strict=True):
        assert source.success
        assert replay.success
        np.testing.assert_allclose(np.diff(source.stamps_s), 0.05, atol=1e-6)
        moves_m = source.action[1:, :3] * source.setup.actions.position_scale_m
        np.testing.assert_allclose(moves_m, np.diff(source.target[:, :3], axis=0), atol=1e-6)
        np.testing.assert_array_equal(replay.action, source.action)
        assert replay.replay.position_error_m.max() < 0.01

    pipeline.learn(tmp_path, anchor_count=16, steps=60)
    stitched = tmp_path / "stitched"
    cameras = stored_snapshot(stitched).cameras
    assert list(cameras) == pipeline.MOVED_CAMERAS.split(",")
    assert all(camera.depth_mm.shape == (480, 640) for camera in cameras.values())
    (trial,) = pipeline.deploy(
        stitched, tmp_path / "trials", 1, 0.5, cameras=pipeline.MOVED_CAMERAS
    )
    runtime = open_runtime(stitched)
    assert runtime.setup.camera_names == ("frontview", "agentview+orbit50")
    assert len(trial) == 10
    np.testing.assert_array_equal([runtime.act(one) for one in trial.observations()], trial.action)
    assert trial.pose[-1, 2] < trial.pose[0, 2] - 0.005
