"""The verdict of `pes check`: which episodes may judge a policy, and what their errors mean."""

import math
from dataclasses import dataclass
from typing import Literal

from pes_models.config.manifest import OWN_ERROR, Manifest
from pes_models.dataset.episode import Episode
from pes_models.dataset.exclusion import EXCLUSION_REASONS, exclusion_reason
from pes_models.dataset.folder import Dataset
from pes_models.dataset.pairing import frame_weights
from pes_models.errors import InputError

Verdict = Literal["ok", "doubtful", "bad"]

MAX_EPISODES = 20
MIN_EPISODES = 3
OK_MOTION_ERROR = 0.33
BAD_MOTION_ERROR = 0.4
OK_GRIPPER_ERROR = 0.15
OK_LOSS, BAD_LOSS = 0.15, 0.25
"""Of the way from the original policy's own error to 1, which is that of a constant action."""
MAX_OWN_ERROR = 0.7


@dataclass(frozen=True)
class CheckMetrics:
    """A policy's errors against the demonstrations' actions.

    Attributes:
        action_error: The mean absolute error, as `pes train` reports it.
        motion_error: That of the translation, as a share of the best constant action's.
        gripper_error: About the share of frames with the wrong gripper command.
        agreement: How alike the slots describe a frame, from -1 to 1. One slot has none.
        blind_motion_errors: For each slot, `motion_error` with that slot blind.
    """

    action_error: float
    motion_error: float
    gripper_error: float
    agreement: float | None
    blind_motion_errors: tuple[float, ...]


def judged_slots(manifest: Manifest) -> list[int]:
    """The slots that a verdict is on: a repair's new ones, or else all."""
    slots = dict(enumerate(manifest.encoders, start=1))
    return [slot for slot, spec in slots.items() if spec.replaced] or list(slots)


def judging_episodes(manifest: Manifest, dataset: Dataset) -> tuple[list[Episode], bool]:
    """The episodes to measure on, and whether they are held out.

    A repair is judged on what its new encoders did not learn from: every replay is of an episode
    that the rest of the policy may know.
    """
    latest = dataset.by_source().values()
    sound = [episode for episode in latest if not exclusion_reason(episode)]
    if latest and not sound:
        reasons = " or ".join(
            dict.fromkeys(EXCLUSION_REASONS[kind] for kind in map(exclusion_reason, latest) if kind)
        )
        raise InputError(
            f"The episodes in {dataset.path} are all {reasons}, so their actions cannot judge a "
            "policy. Record or replay some sound ones."
        )
    usable = [episode for episode in sound if frame_weights(episode).any()]
    if not usable:
        raise InputError(
            f"Every replay in {dataset.path} failed or is too far off. Replay some episodes again."
        )
    judged = [manifest.encoders[slot - 1] for slot in judged_slots(manifest)]
    held_out = [
        episode
        for episode in usable
        if all(spec.fitted_on and episode.source_id not in spec.fitted_on for spec in judged)
    ]
    return (held_out or usable)[:MAX_EPISODES], bool(held_out)


def motion_limits(manifest: Manifest) -> tuple[float, float]:
    """The motion errors up to which a policy is ok, and beyond which it is bad.

    No policy predicts a person's tremor, so they rise with the error that its decoder's training
    left on held-out episodes, but for what a lack of data added.
    """
    own = min(manifest.decoder.origin.get(OWN_ERROR) or 0.0, MAX_OWN_ERROR)
    return (
        max(OK_MOTION_ERROR, own + OK_LOSS * (1 - own)),
        max(BAD_MOTION_ERROR, own + BAD_LOSS * (1 - own)),
    )


def judge(
    figures: CheckMetrics, held_out_episodes: int, limits: tuple[float, float]
) -> tuple[Verdict, list[str]]:
    """The verdict, and every reason why it is not `ok`. `limits` are from `motion_limits`."""
    if not math.isfinite(figures.motion_error + figures.gripper_error):
        return "bad", ["The policy's actions are not finite. Train it again."]
    reasons, (ok_error, bad_error) = [], limits
    if figures.motion_error > ok_error:
        reasons.append(
            f"The motion error is {figures.motion_error:.2f}, over {ok_error:.2f}. If a camera "
            "changed, run `pes adapt`, with more replays if you already have."
        )
    if figures.gripper_error > OK_GRIPPER_ERROR:
        reasons.append(f"The gripper command is wrong in {figures.gripper_error:.0%} of frames.")
    if held_out_episodes < MIN_EPISODES:
        reasons.append(
            f"A verdict of ok needs {MIN_EPISODES} episodes that are held out from the policy's "
            f"fitting, not {held_out_episodes}. Replay or record some that it did not learn from."
            if held_out_episodes
            else "No episode is held out from the policy's fitting, so the figures flatter it. "
            f"Replay or record at least {MIN_EPISODES} that it did not learn from."
        )
    if figures.motion_error > bad_error:
        return "bad", reasons
    return ("doubtful" if reasons else "ok"), reasons
