"""Tests the form of a recording's rotations against what else its numbers show.

Any three numbers are valid angles, and a quaternion in the wrong order is still one. So each form
that the columns could be in is tried, and one that explains the data far better is named.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from pes_models.exchange.importer import FieldError
from pes_models.exchange.labels import MAX_LEAD_M, Labeller
from pes_models.exchange.rotations import described, rotations_of, same_width, width_of
from pes_models.exchange.state_columns import StateColumns

Sample = Sequence[tuple[np.ndarray, np.ndarray]]
"""For a few episodes, the state's columns and the actions."""

_STEPS = 2000
_MAX_ANGLE_RAD = 2 * math.pi + 0.01
# Turns are summed over a few steps, since an arm follows late. It may achieve a small part of them.
_WINDOW_STEPS = 4
_GAINS = (0.05, 3.0)
_LEAST_TURN_RAD = 1e-3
# Misfits are squares: the share of the turning that is unexplained, or a target's lead in rad^2.
_PLAUSIBLE_MISFIT = 0.5
_NEGLIGIBLE_MISFIT = 0.003
_NEGLIGIBLE_LEAD = 0.01
_HARMFUL_MISFIT = 0.1
_CLEARLY = 4.0
_JUMP_RAD = 0.3
_SAME_RAD = 0.002
_CONFUSED = (
    ("rpy", "rotvec"),
    ("rpy_deg", "rotvec_deg"),
    ("xyzw", "wxyz"),
    ("rot6d", "rot6d_rows"),
)
_OTHER_MEANING = dict(_CONFUSED) | {second: first for first, second in _CONFUSED}
_FRAMES = {"tool": "in the tool's frame", "columns": "differences of the state's angles"}


class _Reading(NamedTuple):
    state: str
    action: str
    frame: str = "base"


def rotation_question(
    state: StateColumns, labeller: Labeller, sample: Sample, named: bool
) -> str | None:
    """Why the form is in doubt. `named` is whether the file, and not the user, gave it."""
    key, form = state.columns[3][0], state.rotation
    sample = [(values[:_STEPS], actions[:_STEPS]) for values, actions in sample]
    if question := _impossible(key, form, sample):
        return question
    sample = [one for one in sample if _is_valid(one[0], form)]
    if not sample:
        return None
    given = _Reading(form, labeller.rotation)
    misfits = _misfits(given, labeller, sample)
    absolute = labeller.kind == "absolute"
    best = min(misfits.values(), default=math.inf)
    bound = _CLEARLY * best + (_NEGLIGIBLE_LEAD if absolute else _NEGLIGIBLE_MISFIT)
    ranked = sorted(misfits, key=misfits.__getitem__) if best < _PLAUSIBLE_MISFIT else []
    fitting = [one for one in ranked if misfits[one] <= bound]
    if fitting and given not in fitting:
        harmful = misfits.get(given, math.inf) > _HARMFUL_MISFIT
        if question := _contradicted(key, labeller, given, fitting, harmful):
            return question
    # Targets in the state's own form, and differences of its columns, fit whatever those mean.
    circular = absolute and width_of(given.action) == width_of(form)
    open_ = any(one.state == _OTHER_MEANING.get(form) or one.frame == "columns" for one in fitting)
    if given in fitting and not (circular or open_):
        return None
    return _jumps(key, form, sample) or (_unusual(key, form, sample) if named else None)


def _is_valid(values: np.ndarray, form: str) -> bool:
    with suppress(FieldError):
        rotations_of(values, form, "")
        return True
    return False


def _impossible(key: str, form: str, sample: Sample) -> str | None:
    """Where no motion needs looking at. Single bad episodes are left to be named as damaged."""
    turn = np.abs(np.concatenate([values[:, 3:6] for values, _ in sample])).max(axis=1)
    if width_of(form) == 3 and not form.endswith("_deg"):
        if np.percentile(turn, 90) <= _MAX_ANGLE_RAD:
            return None
        return (
            f"The rotation in '{key}' reaches {turn.max():.3g}, so it is not in radians. For "
            "degrees, give --rotation rpy_deg or rotvec_deg. Otherwise correct --state."
        )
    valid = [one for one in same_width(form) if any(_is_valid(state, one) for state, _ in sample)]
    if not valid or form in valid:
        return None
    return f"'{key}' is not {described(form)}. Give --rotation {' or '.join(valid)}."


def _misfits(given: _Reading, labeller: Labeller, sample: Sample) -> dict[_Reading, float]:
    """How badly the actions fit the measured orientation, for each way to read the two."""
    if labeller.kind == "motion":
        return {}
    states, actions = (np.concatenate(part) for part in zip(*sample, strict=True))
    lead_m = np.median(np.linalg.norm(actions[:, :3] - states[:, :3], axis=1))
    if labeller.kind == "absolute" and lead_m > MAX_LEAD_M:
        return {}
    measured, asked = {}, {}
    for form in same_width(given.state):
        with suppress(FieldError):
            measured[form] = rotations_of(states, form, "")
    for form in [given.action] if labeller.kind == "delta" else same_width(given.action):
        with suppress(FieldError):
            asked[form] = replace(labeller, rotation=form).turns(actions)
    if labeller.kind == "absolute":
        # Changing both forms alike says nothing: a target is near its pose in any.
        return {
            _Reading(own, other): float(np.median((goal * pose.inv()).magnitude())) ** 2
            for (own, pose), (other, goal) in product(measured.items(), asked.items())
            if own == given.state or other == given.action
        }
    ends = np.cumsum([len(values) for values, _ in sample])
    followed = np.setdiff1d(np.arange(len(states)), ends - 1)
    if len(followed) < _WINDOW_STEPS:
        return {}
    moved = {}
    for form, pose in measured.items():
        before, after = pose[followed], pose[followed + 1]
        moved[form, "base"] = (after * before.inv()).as_rotvec()
        if form == given.state:
            moved[form, "tool"] = (before.inv() * after).as_rotvec()
    if width_of(given.state) == 3:
        steps = (states[followed + 1] - states[followed])[:, 3:6]
        steps = np.radians(steps) if given.state.endswith("_deg") else steps
        moved[given.state, "columns"] = (steps + np.pi) % (2 * np.pi) - np.pi
    if np.abs(moved[given.state, "base"]).max() < _LEAST_TURN_RAD:
        return {}
    commands = {form: _summed(turns.as_rotvec()[followed]) for form, turns in asked.items()}
    return {
        _Reading(own, other, frame): _unexplained(_summed(turns), command)
        for ((own, frame), turns), (other, command) in product(moved.items(), commands.items())
    }


def _summed(turns: np.ndarray) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(turns, _WINDOW_STEPS, axis=0)
    return windows.sum(axis=-1)


def _unexplained(moved: np.ndarray, asked: np.ndarray) -> float:
    # Where no turn is asked for, the tool only drifts.
    moved, asked = (one[asked.any(axis=1)].ravel() for one in (moved, asked))
    if not moved.any():
        return 1.0
    gain = np.clip(moved @ asked / (asked @ asked), *_GAINS)
    return float(np.square(moved - gain * asked).sum() / (moved @ moved))


def _contradicted(
    key: str, labeller: Labeller, given: _Reading, fitting: list[_Reading], harmful: bool
) -> str | None:
    """`fitting` is best first. The likeliest of them changes the least of what was given."""
    action_key = labeller.key
    likely = min(fitting, key=lambda one: sum(a != b for a, b in zip(one, given, strict=True)))
    if likely.frame != "base":
        if not harmful:
            return None
        return (
            f"The turns in '{action_key}' seem to be {_FRAMES[likely.frame]}, and not about the "
            "base's axes. Give --actions motion."
        )
    implied = (
        likely.state if labeller.kind == "absolute" or width_of(likely.action) > 3 else "rotvec"
    )
    option = likely.state if likely.action == implied else f"{likely.state},{likely.action}"
    changed = (
        (key, given.state, likely.state)
        if likely.state != given.state
        else (action_key, given.action, likely.action)
    )
    return (
        f"The orientation in '{key}' does not follow '{action_key}' if '{changed[0]}' is "
        f"{described(changed[1])}, and does if it is {described(changed[2])}. Give --rotation "
        f"{option}. If the actions are what is wrong, give --actions motion."
    )


def _jumps(key: str, form: str, sample: Sample) -> str | None:
    """Angles wrap round, and a rotation vector flips. Read in its own form, neither is a jump."""
    if width_of(form) != 3 or not (other := _OTHER_MEANING.get(form)):
        return None
    wrap = 180 if form.endswith("_deg") else np.pi
    for values, _ in sample:
        at = np.flatnonzero(np.abs(np.diff(values[:, 3:6], axis=0)).max(axis=1) > wrap)
        if at.size:
            turns = (rotations_of(values, one, key) for one in (form, other))
            own, others = ((one[at + 1] * one[at].inv()).magnitude().max() for one in turns)
            if own > max(_JUMP_RAD, _CLEARLY * others):
                return (
                    f"As {described(form)}, the orientation in '{key}' jumps by {own:.2f} rad in "
                    f"one step. As {described(other)} it does not. Give --rotation {other}."
                )
    return None


def _unusual(key: str, form: str, sample: Sample) -> str | None:
    """Weaker signs, which call a column's name into doubt but not the user's word."""
    states = np.concatenate([values for values, _ in sample])
    if form == "rot6d":
        turns = rotations_of(states, form, key)
        if (turns * turns).magnitude().max() < _SAME_RAD:
            # Each is its own inverse, so its rows are its columns.
            return None
        return (
            f"Nothing shows whether '{key}' holds two columns of the rotation's matrix or two "
            "rows, as PyTorch3D writes them. Give --rotation rot6d or --rotation rot6d_rows."
        )
    if form not in _OTHER_MEANING:
        return None
    other = _OTHER_MEANING[form]
    own, others = (np.ptp(_tilt_rad(states, one)) for one in (form, other))
    # Converted LIBERO data has rotation vectors under these names.
    if form == "rpy" and (np.abs(states[:, 3:6]) > np.pi * np.array([1, 0.5, 1]) + 0.01).any():
        sign = "goes beyond their usual range"
    elif own > max(_JUMP_RAD, _CLEARLY * others):
        sign = f"then the tool tilts by {own:.2f} rad, and in the other form it keeps its tilt"
    else:
        return None
    return (
        f"'{key}' is named as {described(form)}, but {sign}. Is it {described(other)}? "
        f"Give --rotation {other} or --rotation {form}."
    )


def _tilt_rad(states: np.ndarray, form: str) -> np.ndarray:
    return np.arccos(rotations_of(states, form, "").as_matrix()[:, 2, 2].clip(-1, 1))
