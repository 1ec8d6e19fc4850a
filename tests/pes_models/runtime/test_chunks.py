import threading

import numpy as np
import pytest

from pes_models.robot.actions import ActionSpec
from pes_models.robot.geometry import Pose
from pes_models.robot.observation import Observation
from pes_models.runtime.background import BackgroundInference
from pes_models.runtime.chunks import ChunkPlayer, DelayedInference, PolicyFailure
from pes_models.runtime.scheduled import ScheduledPolicy


def play(player, steps, length=16, rows=lambda seen, length: seen + np.arange(length)):
    """The actions, and the steps whose observations were asked about."""
    actions, asked = [], []
    for step in range(steps):

        def predict(step=step):
            asked.append(step)
            return np.array(rows(step, length), float)[:, None]

        action = player.next_action(predict)
        actions.append(None if action is None else float(action[0]))
    return actions, asked


@pytest.mark.parametrize(
    ("execute", "asks"), [(5, [0, 5, 10, 15]), (None, [0, 8, 16]), (99, [0, 16])]
)
def test_without_delay_part_of_each_chunk_is_played_unchanged(execute, asks):
    actions, asked = play(ChunkPlayer(execute), 20, rows=lambda seen, length: [seen] * length)
    assert asked == asks
    assert actions == [max(one for one in asks if one <= step) for step in range(20)]


def test_a_policy_of_single_steps_is_asked_at_each():
    assert play(ChunkPlayer(), 4, length=1) == ([0, 1, 2, 3], [0, 1, 2, 3])


@pytest.mark.parametrize("execute", [None, 1, 8, 16])
@pytest.mark.parametrize("delay", range(1, 9))
def test_a_delay_of_up_to_half_a_chunk_never_stalls_and_past_steps_are_dropped(delay, execute):
    actions, _ = play(ChunkPlayer(execute, DelayedInference(delay)), 100)
    assert actions[: delay + 1] == [None] * delay + [0]
    assert None not in actions[delay:]
    # Once the first chunk is behind it, each action is the one that was meant for its step.
    assert actions[40:] == pytest.approx(range(40, 100))


def test_chunks_that_disagree_are_joined_without_a_jump():
    player = ChunkPlayer(12, DelayedInference(4))
    actions, _ = play(player, 28, 32, rows=lambda seen, length: [seen > 0] * length)
    assert (actions[4], actions[-1]) == (0, 1)
    assert np.diff(actions[4:]).max() == pytest.approx(0.2)


def test_actions_that_run_out_are_not_repeated_and_end_the_attempt():
    actions, _ = play(ChunkPlayer(None, DelayedInference(10)), 16, length=4)
    assert actions[10:] == [0, 1, 2, 3, None, None]
    with pytest.raises(PolicyFailure, match="ran out: an answer holds 4 steps, and takes 10"):
        play(ChunkPlayer(None, DelayedInference(10)), 17, length=4)


@pytest.mark.parametrize("steps_before", range(1, 20))
def test_nothing_from_before_a_reset_is_played_after_it(steps_before):
    player = ChunkPlayer(None, DelayedInference(3))
    play(player, steps_before, rows=lambda seen, length: [-1] * length)
    player.reset()
    actions, _ = play(player, 30, rows=lambda seen, length: [1] * length)
    assert actions == [None] * 3 + [pytest.approx(1)] * 27


@pytest.mark.parametrize("rig_reference", ["measured", "target"])
@pytest.mark.parametrize("delay", [0, 5])
def test_an_arm_that_lags_is_sent_along_the_path_whichever_pose_each_chunk_saw(
    rig_reference, delay
):
    spec, start = ActionSpec(reference=rig_reference), Pose.from_array([0.4, 0, 0.3, 1, 0, 0, 0])
    path = [start.moved((0.002 * step, 0, 0), (0, 0, 0.01 * step)) for step in range(80)]

    def predict(seen):
        ahead = path[int(seen[-1].gripper_width_m) :][:16]
        return [[*np.concatenate(seen[-1].pose.offset_to(one)), 0.5] for one in ahead]

    policy = ScheduledPolicy(predict, "observed", spec, ChunkPlayer(8, DelayedInference(delay)))
    pose = target = start
    for step in range(60):
        action = policy.act(Observation((), pose, step))
        assert action.any() == (step >= delay)
        target = spec.target(action, pose, target)
        pose = pose.toward(target, pose.distance_m(target) / 2, pose.angle_rad(target) / 2)
    assert target.distance_m(path[59]) + target.angle_rad(path[59]) < 1e-5
    assert action[6] == 0.5


def test_an_answer_that_was_being_computed_during_a_reset_is_never_played():
    inference, begun, may_end = BackgroundInference(0.0), threading.Event(), threading.Event()
    player = ChunkPlayer(None, inference)

    def slow():
        begun.set()
        may_end.wait()
        return np.full((8, 1), -1.0)

    assert player.next_action(slow) is None
    begun.wait()
    player.reset()
    assert player.next_action(lambda: np.ones((8, 1))) is None
    may_end.set()
    inference.submit(lambda: None).result()
    assert player.next_action(slow) == 1
    inference.close()
