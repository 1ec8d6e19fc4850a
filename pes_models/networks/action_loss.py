"""The default loss on a mixture's modes: the motion's absolute error, and the gripper as a class.

A likelihood with learnt sigmas gives the hard steps a wide one, and then hardly learns from them.
Those are the steps at which the fingers close.
"""

from torch import Tensor, nn

MOTION_SCALE = 0.2
GRIPPER_WEIGHT = 3.0


def action_costs(motions: Tensor, grippers: Tensor, labels: Tensor) -> Tensor:
    """Costs (...) of motions (..., 6) and of grippers (...) before tanh, for labels (..., 7)."""
    closes = (labels[..., 6].clamp(-1, 1).expand_as(grippers) + 1) / 2
    wrong = nn.functional.binary_cross_entropy_with_logits(2 * grippers, closes, reduction="none")
    return (motions - labels[..., :6]).abs().sum(dim=-1) / MOTION_SCALE + GRIPPER_WEIGHT * wrong


def mixture_cost(costs: Tensor, logits: Tensor) -> Tensor:
    """The mean cost of mixtures, from their modes' costs and logits (..., modes)."""
    return -(logits.log_softmax(dim=-1) - costs).logsumexp(dim=-1).mean()
