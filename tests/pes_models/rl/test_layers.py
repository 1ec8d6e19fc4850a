import math

import numpy as np
import torch
from torch import tensor

from pes_models.rl.agent import Agent
from pes_models.rl.layers import Blur, SpatialMoments
from pes_models.rl.settings import NetworkConfig


def test_a_blurred_point_falls_off_as_a_gaussian_in_its_own_channel():
    frame = torch.zeros(21, 21, 3, dtype=torch.uint8)
    frame[9, 11, 1] = 200
    blurred = Blur(sigma=2, size=21)(frame)
    peak = 200 / (2 * math.pi * 2**2)
    expected = tensor([peak, peak * math.exp(-0.5), peak * math.exp(-1)])
    torch.testing.assert_close(blurred[[9, 9, 7], [11, 13, 13], 1], expected, rtol=1e-3, atol=0)
    assert not blurred[..., [0, 2]].any()


def test_a_blur_does_not_darken_the_edges():
    frames = torch.full((2, 3, 8, 8, 3), 90, dtype=torch.uint8)
    torch.testing.assert_close(Blur(sigma=2, size=8)(frames), frames.float())


def test_moments_say_how_much_of_a_map_there_is_and_where():
    moments = SpatialMoments(channels=1, maps=1, side=2)
    moments.load_state_dict({"mix.weight": tensor([[2.0]]), "mix.bias": tensor([-1.0])})
    # The map's rows are (0, 5) and (1, 3). x and y are -1 or 1, and each sum is halved.
    assert moments(tensor([0.0, 3.0, 1.0, 2.0])).tolist() == [9 / 2, 7 / 2, -1 / 2]


def test_the_scale_of_moments_keeps_the_offset_between_two_views():
    torch.manual_seed(0)
    encoder = Agent(NetworkConfig(8, 8, 8, maps=2), 16, 1).encoder
    encoder.moments.mix.bias.data.fill_(100)
    view = torch.rand(4, 3, 2 * 2 * 128)
    encodings, later = encoder.encode_batch([view, view + 1], view)
    torch.testing.assert_close(encodings[:4], later)
    assert (encodings[:4] - encodings[4:]).abs().max() > 0.5
    assert encodings.requires_grad
    assert not later.requires_grad


def test_acting_leaves_the_scale_of_moments_as_it_was_learnt():
    agent = Agent(NetworkConfig(8, 8, 8, maps=2), 16, 1)
    agent.act(np.random.default_rng(0).integers(256, size=(3, 16, 16, 3), dtype=np.uint8))
    assert not agent.encoder.scale.running_mean.any()
    assert agent.encoder.scale.training
