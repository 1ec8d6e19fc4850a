import math

import pytest
import torch

from pes_models.networks.action_loss import action_costs
from pes_models.networks.chunk_head import ChunkHead
from pes_models.networks.gmm_head import GMMHead


def test_a_cost_is_the_motions_error_and_the_surprise_at_the_gripper():
    label = torch.tensor([0.1, -0.3, 0, 0, 0, 0, 1])
    # An output of half the log of 3 gives closing a chance of three in four.
    cost = action_costs(torch.zeros(6), torch.tensor(math.log(3) / 2), label)
    assert cost.item() == pytest.approx(0.4 / 0.2 - 3 * math.log(0.75))


@pytest.mark.parametrize("chunked", [False, True])
def test_a_step_at_which_the_gripper_is_right_leaves_the_learning_to_one_where_it_is_wrong(chunked):
    head = ChunkHead(1, 1, 1) if chunked else GMMHead(1, 1, 0.05)
    with torch.no_grad():
        head.means.weight.zero_()
        head.means.bias[6] = 3

    def pull(label):
        labels = torch.full((1, 1, 7) if chunked else (1, 7), label)
        (gradient,) = torch.autograd.grad(head.loss(torch.ones(1, 1), labels), head.means.bias)
        return gradient[6].abs()

    assert pull(-1.0) > 100 * pull(1.0)
    assert 0.99 < head(torch.ones(1, 1))[0, 6] < 1
