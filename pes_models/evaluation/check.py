"""Measures a policy's actions against the labels of recorded episodes."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity

from pes_models.dataset.action_errors import mean_errors, motion_error
from pes_models.dataset.episode import Episode
from pes_models.dataset.pairing import frame_weights
from pes_models.dataset.pauses import active_steps
from pes_models.evaluation.encodings import actions_for, encode
from pes_models.evaluation.verdict import CheckMetrics
from pes_models.networks.policy import Policy
from pes_models.progress import Progress, silent


def measure_policy(
    policy: Policy, episodes: Sequence[Episode], cameras: Sequence[str], progress: Progress = silent
) -> CheckMetrics:
    """Show the policy each episode's `cameras`, in slot order. Frames count by replay error."""
    actions, agreements = [], []
    for episode in episodes:
        seen = [encode(policy, index, episode.images[name]) for index, name in enumerate(cameras)]
        views = [seen, *(_blinded(policy, seen, index) for index in range(len(seen)))]
        actions.append([actions_for(policy, encodings, episode) for encodings in views])
        agreements.append(_agreement(policy, seen))
        progress("Checking", len(actions), len(episodes))
    labels = np.concatenate([episode.action for episode in episodes])
    weights = np.concatenate([frame_weights(episode) for episode in episodes])
    if policy.manifest.decoder.origin.get("skip_pauses"):
        # It was taught not to pause.
        active = weights * np.concatenate([active_steps(episode) for episode in episodes])
        weights = active if active.any() else weights
    seeing, *blind = np.concatenate(actions, axis=1)
    errors = mean_errors(seeing, labels, weights)
    agreement = float(np.average(np.concatenate(agreements), weights=weights))
    return CheckMetrics(
        action_error=float(errors.mean()),
        motion_error=motion_error(seeing, labels, weights),
        gripper_error=float(errors[-1]) / 2,
        agreement=agreement if len(cameras) > 1 else None,
        blind_motion_errors=tuple(motion_error(one, labels, weights) for one in blind),
    )


def _blinded(policy: Policy, seen: Sequence[Tensor], index: int) -> list[Tensor]:
    mean = policy.encoders[index].mean_output.expand_as(seen[index])
    return [*seen[:index], mean, *seen[index + 1 :]]


def _agreement(policy: Policy, seen: Sequence[Tensor]) -> np.ndarray:
    """(T,) the mean cosine between two slots' outputs, each taken from its own mean."""
    centred = [
        one - encoder.mean_output for one, encoder in zip(seen, policy.encoders, strict=True)
    ]
    cosines = [cosine_similarity(first, second) for first, second in combinations(centred, 2)]
    return torch.stack(cosines).mean(dim=0).numpy() if cosines else np.zeros(len(seen[0]))
