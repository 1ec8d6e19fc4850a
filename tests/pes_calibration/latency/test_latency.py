import functools
from dataclasses import replace

import numpy as np
import pytest
import yaml

from pes_calibration.latency.arm_delay import arm_delay
from pes_calibration.latency.camera_latency import camera_lag
from pes_calibration.latency.motion import Clip, Series, Track, thumbnail
from pes_models.dataset.episode import Episode
from pes_models.dataset.folder import new_dataset
from pes_models.errors import InputError
from tests.support.calibration.scenes import Teleoperation, session
from tests.support.graph.rigs import write_rig
from tests.support.synthetic import make_setup

pytestmark = pytest.mark.slow

EPOCH_S = 1.8e9


@functools.cache
def thumbnails(mount):
    return np.array([thumbnail(frame) for frame in session()[2][mount]])


def clip(mount="wrist", lag_s=0.0, frames=None, arm=None):
    own_arm, exposures_s, _ = session()
    arm, frames = arm or own_arm, thumbnails(mount) if frames is None else frames
    return Clip(
        Series(EPOCH_S + arm.stamps_s, arm.measured),
        Series(EPOCH_S + arm.stamps_s, arm.commands),
        {"camera": Series(EPOCH_S + exposures_s + lag_s, frames)},
    )


def record(path, lags_s):
    """As the recorder stores it: at 20 Hz, the frame of each camera that is stamped nearest."""
    arm, exposures_s, films = session()
    setup, steps = make_setup(size=72), slice(30, -30, 5)
    images, image_stamps_s = {}, []
    for name, film, lag_s in zip(setup.camera_names, films.values(), lags_s, strict=True):
        nearest = np.abs(exposures_s + lag_s - arm.stamps_s[steps, None]).argmin(axis=1)
        images[name] = film[nearest, :, 12:84]
        image_stamps_s.append(exposures_s[nearest] + lag_s)
    count = len(arm.stamps_s[steps])
    episode = Episode(
        setup,
        images,
        arm.stamps_s[steps],
        arm.measured[steps],
        np.full(count, 0.08),
        arm.commands[steps],
        np.zeros((count, 7), np.float32),
        extras={"image_stamps_s": np.column_stack(image_stamps_s)},
    )
    with new_dataset(path, setup) as writer:
        writer.add(episode)
    return path


def latencies_s(report):
    return [*(one["latency_s"] for one in report["cameras"].values()), report["state_latency_s"]]


@pytest.mark.parametrize("mount", ["wrist", "fixed"])
@pytest.mark.parametrize("lag_s", [-0.047, 0.0, 0.071, 0.41])
def test_a_cameras_latency_is_within_4_ms(mount, lag_s):
    assert camera_lag([clip(mount, lag_s)], "camera").lag_s == pytest.approx(lag_s, abs=0.004)


def test_lost_frames_flicker_and_a_passing_hand_do_not_mislead():
    random = np.random.default_rng(0)
    frames = thumbnails("fixed") + random.normal(0, 2, (len(thumbnails("fixed")), 1, 1, 1))
    for step in range(12):
        frames[100 + step, 8:, 2 * step : 2 * step + 5] = 200
    whole, kept = clip(lag_s=0.05, frames=frames), random.random(len(frames)) > 0.15
    lossy = Series(whole.cameras["camera"].stamps_s[kept], frames[kept])
    found = camera_lag([Clip(whole.poses, whole.commands, {"camera": lossy})], "camera")
    assert found.lag_s == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize(("dead_time_s", "lag_s"), [(0.02, 0.02), (0.12, 0.15)])
def test_the_arms_delay_is_within_10_ms(dead_time_s, lag_s):
    arm = Teleoperation(8, 1, dead_time_s, lag_s, noise_m=0.001)
    found = arm_delay([clip(arm=arm)])
    assert found.delay_s == pytest.approx(arm.delay_s, abs=0.01)
    assert found.dead_time_s == pytest.approx(arm.delay_s - lag_s, abs=0.01)


def test_what_cannot_be_measured_is_refused_with_advice():
    resting = clip(arm=Teleoperation(5, stroke_m=0, noise_m=0.001))
    blocked = Clip(resting.poses, clip().commands, {})
    with pytest.raises(InputError, match="hardly commanded"):
        arm_delay([resting])
    with pytest.raises(InputError, match="did not follow"):
        arm_delay([blocked])
    for unusable, advice in [
        (resting, "hardly moved.*back and forth"),
        (clip(frames=thumbnails("wrist") * 0), "does not follow the arm"),
        (clip(frames=thumbnails("wrist")[::-1]), "does not follow the arm"),
        (clip(lag_s=0.8), "does not follow the arm"),
        (clip(lag_s=37), "same clock"),
        (
            replace(resting, poses=Series(np.array([0, 1, EPOCH_S]), resting.poses.values[:3])),
            "jump",
        ),
    ]:
        with pytest.raises(InputError, match=advice):
            camera_lag([unusable], "camera")


def test_a_steady_rhythm_is_refused_because_several_latencies_fit():
    arm, exposures_s, _ = session()
    poses = arm.measured[:1] + np.outer(0.05 * np.sin(8 * arm.stamps_s), np.eye(7)[0])
    frames = np.sin(8 * exposures_s)[:, None, None, None] * thumbnails("wrist")[0]
    swinging = Series(arm.stamps_s, poses)
    with pytest.raises(InputError, match="uneven pauses"):
        camera_lag([Clip(swinging, swinging, {"camera": Series(exposures_s, frames)})], "camera")


def test_neither_a_simulators_reset_nor_a_gap_counts_as_motion():
    stamps_s = np.delete(np.arange(100) * 0.05, range(60, 70))
    poses = np.tile([0.4, 0, 0.3, 1, 0, 0, 0], (90, 1))
    poses[20:, 2] += 0.17
    starts_s = np.array([-0.1, 0.5, 0.9, 1.5, 3.1, 4.0, 4.9])
    covered = Track(Series(stamps_s, poses)).covers(starts_s, starts_s + 0.2)
    assert starts_s[covered].tolist() == [0.5, 1.5, 4.0]


def test_a_recording_gives_rig_lines_in_which_the_promptest_stream_is_on_time(pes, tmp_path):
    dataset = record(tmp_path / "demos", [0.06, -0.03])
    report = pes.json("calibrate", "latency", dataset)
    assert latencies_s(report) == pytest.approx([0.09, 0, 0.03], abs=0.01)
    assert report["command"]["delay_s"] == pytest.approx(session()[0].delay_s - 0.03, abs=0.01)
    lines = yaml.safe_load(pes.run("calibrate", "latency", dataset)[1].split("in the rig:")[1])
    assert [camera["name"] for camera in lines["cameras"]] == ["front", "side"]

    # Recorded with those lines in the rig, nothing remains, and the same lines come out.
    again = record(tmp_path / "again", [0, 0])
    rig = write_rig(tmp_path, **lines, timeouts={"action_age_s": 0.15})
    second = pes.json("calibrate", "latency", again, "--rig", rig)
    assert latencies_s(second) == pytest.approx(latencies_s(report), abs=0.01)
    assert "timeouts.action_age_s" in second["warnings"][0]
