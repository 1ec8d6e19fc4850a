import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn, tensor

from pes_models.rl.agent import Agent
from pes_models.rl.batches import Batch
from pes_models.rl.encoders import StackEncoder, with_differences
from pes_models.rl.learner import Learner, noisy
from pes_models.rl.settings import PRESETS, LearnerConfig, NetworkConfig
from pes_sim.rl.tasks import find_task, preset_for

RECIPE = LearnerConfig(batch=2, rate=0.01, update_period=1, warm_up=0, sigma_steps=1, pooled=False)


class Multiples(nn.Module):
    """A critic whose twins give 1 and 2 times the first encoding."""

    def __init__(self):
        super().__init__()
        self.gains = nn.Parameter(tensor([[1.0], [2.0]]))

    def forward(self, encodings, actions):
        return self.gains * encodings[:, 0] + 0 * actions[:, 0]


class AsItIs(StackEncoder):
    def forward(self, view):
        return view


@pytest.fixture
def by_hand():
    agent = Agent(NetworkConfig(1, 2, 2, layer=1), 8, 1)
    agent.encoder, agent.critic = AsItIs(), Multiples()
    batch = Batch(
        views=[tensor([[1.0], [2.0]]), tensor([[3.0], [0.0]])],
        actions=torch.zeros(2, 1),
        returns=tensor([1.0, 3.0]),
        discounts=tensor([0.5, 0.25]),
        next_view=tensor([[2.0], [-4.0]]),
    )
    return Learner(agent, RECIPE), batch


def test_the_target_is_the_return_and_the_lower_slow_twins_discounted_value(by_hand):
    learner, batch = by_hand
    learner.agent.critic.gains.data *= 100
    # 1 + 0.5 * min(2, 4), and 3 + 0.25 * min(-4, -8).
    assert learner.targets(batch, batch.next_view, sigma=0.1).tolist() == [2, 1]


def test_without_pessimism_the_target_takes_the_mean_of_the_twins(by_hand):
    learner, batch = by_hand
    learner.recipe = replace(RECIPE, pessimistic=False, reward_scale=2)
    # 2 * 1 + 0.5 * (2 + 4) / 2, and 2 * 3 + 0.25 * (-4 - 8) / 2.
    assert learner.targets(batch, batch.next_view, sigma=0.1).tolist() == [3.5, 4.5]


def test_the_critics_loss_is_the_mean_of_the_plain_and_the_augmented_one(by_hand):
    learner, batch = by_hand
    # Against (2, 1): plain (1, 2) and (2, 4) give 1 + 4.5; augmented (3, 0) and (6, 0), 1 + 8.5.
    assert learner.update(batch, sigma=0.1) == (5.5 + 9.5) / 2


def test_with_keypoints_only_the_actor_learns_from_a_restyled_view():
    def after_an_update(restyled):
        torch.manual_seed(0)
        agent = Agent(NetworkConfig(8, 8, 8, keypoints=1), 32, 1)
        plain, later = torch.rand(2, 4, 3, 2)
        batch = Batch([plain, plain + restyled], torch.zeros(4, 1), *torch.ones(2, 4), later)
        Learner(agent, RECIPE).update(batch, sigma=0.0)
        return [
            nn.utils.parameters_to_vector(one.parameters()) for one in (agent.critic, agent.actor)
        ]

    assert [*map(torch.equal, after_an_update(0), after_an_update(1))] == [True, False]


def test_the_rate_falls_to_a_tenth_only_if_the_recipe_cools():
    cooling = replace(RECIPE, cooling_share=0.4)
    rates = [cooling.rate_at(step, 100) for step in (0, 60, 80, 100)]
    assert rates == pytest.approx([0.01, 0.01, 0.0055, 0.001])
    assert PRESETS["paper"].recipe.rate_at(100, 100) == 1e-4


def test_acting_extracts_a_frame_once_and_gives_the_same_for_it():
    agent, counts = Agent(NetworkConfig(8, 8, 8, keypoints=2), 32, 1), []
    fresh = copy.deepcopy(agent)
    agent.encoder.trunk.register_forward_pre_hook(lambda _, given: counts.append(len(given[0])))
    frames = np.random.default_rng(0).integers(0, 256, (4, 32, 32, 3), np.uint8)
    actions = [agent.act(stack) for stack in (frames[:3], frames[1:], frames[:3])]
    assert counts == [3, 1, 3]
    np.testing.assert_allclose(actions[1], fresh.act(frames[1:]), atol=1e-4)


def test_the_slow_critic_moves_a_hundredth_of_the_way(by_hand):
    learner, batch = by_hand
    learner.update(batch, sigma=0.1)
    # Adam's first step is its rate, and both twins were too high.
    torch.testing.assert_close(learner.agent.critic.gains, tensor([[0.99], [1.99]]))
    torch.testing.assert_close(learner.target.gains, tensor([[0.9999], [1.9999]]))


@pytest.mark.parametrize(("weight", "bias"), [(0.0, 50.0), (0.005, 49.99)])
def test_the_penalty_brings_back_an_actor_that_no_gradient_reaches(by_hand, weight, bias):
    learner, batch = by_hand
    last = learner.agent.actor.layers[-1]
    last.bias.data.fill_(50)
    Learner(learner.agent, replace(RECIPE, saturation_weight=weight)).update(batch, sigma=0.1)
    assert last.bias.item() == pytest.approx(bias)


def test_the_actor_learns_once_in_its_period(by_hand):
    learner, batch = by_hand
    learner.recipe = replace(RECIPE, saturation_weight=1, actor_period=2)
    bias = learner.agent.actor.layers[-1].bias
    bias.data.fill_(50)
    biases = []
    for number in range(4):
        learner.update(batch, 0.1, number)
        biases.append(bias.item())
    assert biases == pytest.approx([49.99, 49.99, 49.98, 49.98], abs=1e-4)


def test_noise_is_clipped_and_lets_the_gradient_through_at_the_bounds():
    actions = torch.full((500,), 0.9, requires_grad=True)
    changed = noisy(actions, 1.0, 0.3, torch.Generator().manual_seed(0))
    changed.sum().backward()
    assert (changed.min().item(), changed.max().item()) == pytest.approx((0.6, 1.0))
    assert (actions.grad == 1).all()


def test_three_frames_give_the_last_two_and_both_differences():
    assert with_differences(tensor([[[1.0], [4.0], [9.0]]])).tolist() == [[4, 9, 3, 5]]


def changed_by_an_update(network):
    torch.manual_seed(0)
    agent = Agent(network, 32, 2)
    before = copy.deepcopy(agent.state_dict())
    frames = torch.randint(256, (3, 4, 3, 32, 32, 3), dtype=torch.uint8)
    plain, augmented, later = map(agent.encoder.extract, frames)
    batch = Batch([plain, augmented], torch.zeros(4, 2), torch.ones(4), torch.ones(4), later)
    Learner(agent, RECIPE).update(batch, sigma=0.1)
    changed = [name for name, now in agent.state_dict().items() if not now.equal(before[name])]
    return {name.split(".")[name.startswith("encoder")] for name in changed}


@pytest.mark.parametrize(
    ("options", "parts"),
    [
        ({}, {"project"}),
        ({"keypoints": 2}, {"project"}),
        ({"finetune": True}, {"project", "trunk"}),
        ({"maps": 2, "blur": 1}, {"moments", "scale", "project"}),
        ({"maps": 2, "blur": 1, "finetune": True}, {"moments", "scale", "project", "trunk"}),
        ({"encoder": "rrl"}, set()),
        ({"encoder": "drq"}, {"layers"}),
    ],
)
def test_an_update_changes_a_trunk_only_if_it_is_fine_tuned(options, parts):
    assert changed_by_an_update(NetworkConfig(8, 8, 8, **options)) == {"actor", "critic", *parts}


@pytest.mark.parametrize(("encoder", "follows"), [("pieg", True), ("rrl", False)])
def test_only_piegs_statistics_follow_what_the_agent_sees(encoder, follows):
    agent = Agent(NetworkConfig(8, 8, 8, encoder=encoder), 32, 1).eval()
    norm = agent.encoder.trunk.bn1
    stack = np.full((3, 32, 32, 3), 255, np.uint8)
    inputs = []
    norm.register_forward_pre_hook(lambda _, maps: inputs.append(maps[0].mean(dim=(0, 2, 3))))
    agent.act(stack)
    agent.act(stack)
    # From 0, two steps of a tenth of the way: 0.1 + 0.9 * 0.1.
    torch.testing.assert_close(norm.running_mean, 0.19 * follows * inputs[0])


def test_settled_statistics_move_by_the_given_share_and_serve_for_learning_too():
    encoder = Agent(NetworkConfig(8, 8, 8), 32, 1).encoder
    norm, inputs = encoder.trunk.bn1, []
    norm.register_forward_pre_hook(lambda _, maps: inputs.append(maps[0].mean(dim=(0, 2, 3))))
    white, black = (torch.full((1, 3, 32, 32, 3), level, dtype=torch.uint8) for level in (255, 0))
    for momentum, stack in ((1, white), (1 / 2, black), (0, white)):
        encoder.settle(momentum)
        encoder.act_on(stack)
    torch.testing.assert_close(norm.running_mean, (inputs[0] + inputs[1]) / 2)
    alone, in_company = encoder.extract(white), encoder.extract(torch.cat([white, black]))[:1]
    torch.testing.assert_close(alone, in_company, atol=1e-3, rtol=1e-3)


def test_the_paper_preset_has_the_published_shape_and_schedule():
    with torch.device("meta"):
        agent = Agent(PRESETS["paper"].network, 84, 6)
    assert agent.encoder.project[0].weight.shape == (1024, 4 * 128 * 11 * 11)
    assert agent.actor.neck[0].weight.shape == (256, 1024)
    cartpole, walker, drawer = (
        preset_for("paper", task, 2) for task in ("cartpole-swingup", "walker-run", "drawer-open")
    )
    sigmas = [cartpole.recipe.sigma(step) for step in (0, 50_000, 100_000, 500_000)]
    assert sigmas == pytest.approx([1, 0.55, 0.1, 0.1])
    assert (walker.recipe.batch, walker.recipe.n_steps) == (512, 1)
    assert walker.recipe.sigma(250_000) == pytest.approx(0.55)
    assert (drawer.steps, drawer.recipe.rate, drawer.recipe.augment) == (250_000, 5e-5, ("conv",))


def test_only_the_cpu_preset_holds_actions_and_explores_for_longer_to_open_the_drawer():
    def exploring(preset, task):
        return find_task(task).repeat_under(preset), preset_for(preset, task, 4).recipe.sigma_steps

    assert exploring("cpu", "drawer-open") == (8, 15_000)
    assert exploring("cpu", "drawer-close") == (4, 3_000)
    assert exploring("paper", "drawer-open") == (4, 100_000)
