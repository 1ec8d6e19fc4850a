import numpy as np
import pytest

from pes_models.anchors.anchor_set import AnchorSet, check_anchors
from pes_models.dataset.folder import Dataset
from pes_models.errors import InputError
from pes_sim.benchmark.failed_episodes import failed_episode
from pes_sim.benchmark.inexact_replay import inexact_replay, point_offsets, unmeasured
from pes_sim.collect import first_success
from pes_sim.replay import ReplayJob, replay_episode
from pes_sim.tasks import sim_setup
from pes_sim.world import World


@pytest.fixture(scope="module")
def world():
    with World(sim_setup("stack", ["agentview"])) as world:
        yield world


@pytest.fixture(scope="module")
def source(world):
    return first_success(world, 0, seed=0)[0]


def test_a_failed_episode_tries_and_fails_and_replays_exactly(world, source):
    episode = failed_episode(world, 0, len(source))
    assert (len(episode), episode.success) == (len(source), False)
    assert episode.pose[:, 2].min() < source.pose[:, 2].min() + 0.05
    replay = replay_episode(world, ReplayJob(episode))
    assert (replay.usable, replay.success) == (True, False)
    assert np.array_equal(replay.images["agentview"], episode.images["agentview"])


def test_offsets_are_horizontal_and_bounded_and_spare_the_grippers_points(source):
    offsets = point_offsets(source, 0.03, seed=0)
    lengths_m = np.linalg.norm(offsets, axis=1)
    switches = np.flatnonzero(np.diff(source.gripper_commands > 0)) + 1
    assert len(switches) >= 2
    assert not offsets[:, 2].any()
    assert not lengths_m[switches].any()
    assert 0.025 < lengths_m.max() <= 0.03


def test_the_arm_really_is_off_by_the_offsets_which_only_an_unmeasured_replay_hides(world, source):
    replay = inexact_replay(world, source, 0.03, seed=0)
    meant_m = np.linalg.norm(point_offsets(source, 0.03, seed=0), axis=1)
    assert np.median(np.abs(replay.replay.position_error_m - meant_m)) < 0.003
    assert np.array_equal(replay.action, source.action)
    anchors = AnchorSet(((source.id, int(meant_m.argmax())),))
    with pytest.raises(InputError, match="does not show every anchor"):
        check_anchors(anchors, Dataset(None, (replay,)))
    check_anchors(anchors, Dataset(None, (unmeasured(replay),)))
