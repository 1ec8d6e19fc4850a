import numpy as np
import pytest
import torch

from pes_models.augment.appearance import Augmentation
from pes_models.rl.agent import Agent
from pes_models.rl.batches import FreshBatches, PooledBatches
from pes_models.rl.replay_buffer import ReplayBuffer
from pes_models.rl.settings import LearnerConfig, NetworkConfig


def filled(*episodes, capacity=100, size=1):
    """Each episode is its rewards, and whether the task ended. A frame shows its row's number,
    and an action the number of the row that it was taken in."""
    buffer = ReplayBuffer(capacity, size, 1)
    for rewards, ended in episodes:
        buffer.start(buffer.added)
        for step, reward in enumerate(rewards, start=1):
            buffer.step(buffer.added - 1, reward, buffer.added, ended and step == len(rewards))
    return buffer


def test_three_step_returns_stop_at_an_episodes_end_and_bootstrap_past_a_time_limit():
    buffer = filled(([1, 2, 4, 8], False), ([16, 32], True))
    rows = buffer.usable(np.arange(-2, 12))
    steps = buffer.transitions(rows, n_steps=3, discount=0.5)
    assert rows.tolist() == steps.actions[:, 0].tolist() == [0, 1, 2, 3, 5, 6]
    # 1 + 2/2 + 4/4, 2 + 4/2 + 8/4, 4 + 8/2, 8; and 16 + 32/2, 32.
    assert steps.returns.tolist() == [3, 6, 8, 8, 32, 32]
    assert steps.discounts.tolist() == [0.125, 0.125, 0.25, 0.5, 0, 0]
    assert steps.next_stacks[:, -1].tolist() == [3, 4, 4, 4, 7, 7]


def test_a_stack_never_reaches_into_the_episode_before():
    steps = filled(([0, 0], True), ([0, 0, 0], False)).transitions(np.array([3, 4, 5]), 1, 0.9)
    assert steps.stacks.tolist() == [[3, 3, 3], [3, 3, 4], [3, 4, 5]]
    assert steps.next_stacks.tolist() == [[3, 3, 4], [3, 4, 5], [4, 5, 6]]


def test_each_frame_is_stored_once_as_uint8():
    buffer = filled(([0] * 9, False), capacity=10, size=84)
    assert buffer.columns["frame"].dtype == np.uint8
    assert buffer.columns["frame"][:, 0, 0, 0].tolist() == list(range(10))
    assert sum(column.nbytes for column in buffer.columns.values()) < 10 * (84 * 84 * 3 + 32)


def test_a_full_ring_gives_no_overwritten_frame_and_no_reward_from_its_far_side():
    buffer = filled((range(1, 13), False), capacity=8)
    rows = np.unique(buffer.sample(200, np.random.default_rng(0)))
    steps = buffer.transitions(rows, n_steps=3, discount=1.0)
    assert rows.tolist() == [7, 8, 9, 10, 11]
    assert steps.returns.tolist() == [27, 30, 33, 23, 12]
    for stacks in (steps.stacks, steps.next_stacks):
        np.testing.assert_array_equal(buffer.read("frame", stacks)[..., 0, 0, 0], stacks)


@pytest.mark.parametrize(
    ("kind", "capacity", "pool_bytes"),
    [
        (FreshBatches, 50, 0),
        *((PooledBatches, *sizes) for sizes in [(100, 10**6), (50, 10**6), (100, 3000)]),
    ],
)
def test_batches_pair_each_action_with_its_own_frames_and_cover_every_step(
    kind, capacity, pool_bytes, monkeypatch
):
    monkeypatch.setattr("pes_models.rl.batches.POOL_BYTES", pool_bytes)
    buffer = filled((range(30), False), ([1], True), (range(31), True), capacity=capacity, size=16)
    agent = Agent(NetworkConfig(4, 4, 4, encoder="drq"), 16, 1)
    agent.encoder.extract = lambda frames: frames[:, :, 8, 8].float()
    batches = kind(buffer, agent, LearnerConfig(64, 1e-4, 1, 0, 1, True), [Augmentation("conv")])
    random, seen = np.random.default_rng(0), set()
    for _ in range(150):
        batch = batches.draw(random)
        rows = batch.actions[:, 0].long().numpy()
        wanted = buffer.transitions(rows, 3, 0.99)
        np.testing.assert_array_equal(batch.views[0][..., 0], wanted.stacks)
        np.testing.assert_array_equal(batch.next_view[..., 0], wanted.next_stacks)
        np.testing.assert_array_equal(batch.returns, wanted.returns)
        np.testing.assert_array_equal(batch.discounts, wanted.discounts)
        assert not torch.equal(*batch.views)
        seen |= set(rows)
    assert seen == set(buffer.usable(np.arange(buffer.added)))
