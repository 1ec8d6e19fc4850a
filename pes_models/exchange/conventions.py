"""Settles what a recording's numbers mean, or names the options that would."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from pes_models.errors import InputError, require_choice
from pes_models.exchange.importer import ImportOptions
from pes_models.exchange.label_check import REVERSED_M, opened_by_closing_m
from pes_models.exchange.labels import KINDS, MAX_LEAD_M, Labeller
from pes_models.exchange.rotations import ROTATIONS, width_of
from pes_models.exchange.state_columns import StateColumns, parse_columns
from pes_models.files.limits import MAX_OPENING_M, MAX_REACH_M, require_cameras, require_input_size
from pes_models.robot.actions import ACTION_SIZE, ActionSpec

_POSE_WIDTHS = {4 + width for width, _ in ROTATIONS.values()}
_SHUT_M = -0.02
_MOTION = "--actions motion labels each step with the tool's measured motion, whatever they are"


def require_valid(options: ImportOptions) -> None:
    """Refuse values that no file could make sense of."""
    if options.cameras is not None:
        require_cameras(len(options.cameras), "--cameras")
        if not options.cameras or len(set(options.cameras)) < len(options.cameras):
            raise InputError("--cameras names no camera, or one twice. Name each once.")
    if options.size is not None:
        require_input_size(options.size, "--size")
    if options.rate_hz is not None and not 0 < options.rate_hz < math.inf:
        raise InputError(f"A rate of {options.rate_hz} Hz is impossible. Give one as in --rate 20.")
    require_choice("kind of actions", options.actions or KINDS[0], KINDS)
    require_choice("reference", options.reference or "measured", ("measured", "target"))
    for rotation in (options.rotation or "xyzw").split(",", 1):
        require_choice("rotation", rotation, ROTATIONS)
    for pair, fits, usage in (
        (options.action_scale, lambda a, b: min(a, b) > 0, "--action-scale 0.05,0.5 (m, rad)"),
        (options.opening, lambda a, b: a != 0, "--opening 0.08,0 (scale, offset)"),
        (options.gripper, lambda a, b: a != b, "--gripper -1,1 (opens, closes)"),
    ):
        if pair is not None and not (len(pair) == 2 and np.isfinite(pair).all() and fits(*pair)):
            raise InputError(f"Cannot use {list(pair)}. Give two numbers, as in {usage}.")


def merge_options(name: str, given: ImportOptions, known: ImportOptions) -> ImportOptions:
    """The given options over what the file says. Only with `actions` may they contradict it."""
    if given.state is not None:
        # What the file says of its own columns does not hold for others.
        known = replace(known, rotation=None, opening=None)
    if given.actions not in (None, known.actions):
        known = replace(known, action_scale=None, reference=None)
    for flag, ours, theirs in (
        ("--action-scale", given.action_scale, known.action_scale),
        ("--reference", given.reference, known.reference),
        ("--rate", given.rate_hz, known.rate_hz),
    ):
        if ours and theirs and not given.actions and not np.array_equal(ours, theirs):
            raise InputError(
                f"{name} says {flag} {','.join(map(str, np.atleast_1d(theirs)))}. With another, "
                f"its actions would mean other motion, as nothing is rescaled. Leave {flag} out. "
                "If the file is wrong, give --actions too. For labels at another scale or "
                "reference, give --actions motion."
            )
    return given.over(known)


def require_answers(name: str, questions: Sequence[str]) -> None:
    """Refuse with every open question at once, so that the second try can be the last."""
    if questions:
        listed = "".join(f"\n- {question}" for question in questions)
        raise InputError(f"{name} does not say all that is needed to convert it.{listed}")


def state_questions(options: ImportOptions, described: Mapping[str, str]) -> list[str]:
    """What the user must still say about the state.

    `described` has a few words on each array of numbers.
    """
    questions = []
    if options.state is None:
        listed = "; ".join(f"{key} ({text})" for key, text in described.items()) or "none"
        questions.append(
            "Which columns hold the tool's position, its rotation and the gripper's opening? "
            "Name them in that order, as in --state 'KEY[0:7],KEY[9]'. Joint angles cannot stand "
            f"in for the pose. The arrays are: {listed}."
        )
    if options.rotation is None:
        questions.append(
            "How is the rotation written? Give --rotation xyzw or wxyz for a quaternion, rotvec "
            "for axis times angle, rpy for roll, pitch and yaw about fixed axes, or rot6d or "
            "rot6d_rows for two columns or two rows of its matrix. docs/data.md has more forms."
        )
    return questions


def action_questions(options: ImportOptions, key: str, width: int, doubt: str | None) -> list[str]:
    """What the user must still say about the actions.

    `doubt` is what the file says about actions that are no pose commands.
    """
    questions = []
    fitting = {"delta": {ACTION_SIZE}, "motion": {width}}.get(options.actions or "", _POSE_WIDTHS)
    if options.actions is None and doubt:
        questions.append(f"{doubt} {_MOTION}.")
    elif options.actions is None and width in _POSE_WIDTHS:
        questions.append(
            f"What does '{key}' command? Give --actions delta for pose changes in [-1, 1] (with "
            "--action-scale M,RAD), metric for changes in metres and radians, or absolute for "
            f"target poses. If they are joint commands, {_MOTION}."
        )
    elif width not in fitting:
        questions.append(f"'{key}' has {width} columns, so it is no pose and gripper. {_MOTION}.")
    elif options.actions == "delta" and options.action_scale is None:
        questions.append(
            f"How far does a value of 1 in '{key}' move and turn the tool? Give metres and "
            "radians, as in --action-scale 0.05,0.5."
        )
    if options.rate_hz is None:
        questions.append("How many steps were taken in a second? Give it as in --rate 20.")
    return questions


def state_columns(options: ImportOptions, widths: Mapping[str, int]) -> StateColumns:
    """The reader of the state, for options that leave no `state_questions`."""
    scale, offset = options.opening or (1.0, 0.0)
    columns = parse_columns(options.state or (), widths)
    return StateColumns(columns, str(options.rotation).split(",")[0], (scale, offset))


def labeller(options: ImportOptions, key: str, width: int) -> Labeller:
    """The reader of the actions, for options that leave no `action_questions`."""
    # Measured motion is what the arm achieved. Added to a pose that lags, it would fall short.
    chosen = options.reference or ("target" if options.actions == "motion" else "measured")
    reference: Literal["measured", "target"] = "target" if chosen == "target" else "measured"
    spec = ActionSpec(rate_hz=float(options.rate_hz or 0), reference=reference)
    if options.action_scale:
        position_m, rotation_rad = map(float, options.action_scale)
        spec = replace(spec, position_scale_m=position_m, rotation_scale_rad=rotation_rad)
    *of_state, rotation = (options.rotation or "rotvec").split(",")
    # A change of three values is a rotation vector, unless it is given a form of its own.
    own_form = options.actions == "metric" and of_state and width_of(rotation) == 3
    if options.actions != "absolute" and width == ACTION_SIZE and not own_form:
        rotation = "rotvec"
    if options.actions != "motion" and width != 4 + width_of(rotation):
        raise InputError(
            f"'{key}' has {width} columns, which do not fit a pose with a rotation as {rotation}. "
            "Give the state's form and then the action's, as in --rotation xyzw,rotvec. If they "
            f"are joint commands, {_MOTION}."
        )
    opens, closes = options.gripper or (-1.0, 1.0)
    return Labeller(key, str(options.actions), spec, (opens, closes), rotation)


def unit_questions(
    options: ImportOptions,
    state: StateColumns,
    labels: Labeller,
    sample: Sequence[tuple[np.ndarray, np.ndarray]],
) -> list[str]:
    """What the (state, action) values of a few episodes show to be wrong with the defaults."""
    questions = []
    if (farthest := np.median([np.abs(values[:, :3]).max() for values, _ in sample])) > MAX_REACH_M:
        questions.append(
            f"The position in '{state.columns[0][0]}' reaches {farthest:.4g}, so it is not in "
            "metres. Convert millimetres or another unit first, or correct --state."
        )
    steps = np.linalg.norm(np.concatenate([actions[:, :3] for _, actions in sample]), axis=1)
    if labels.kind == "metric" and (step := np.percentile(steps, 90)) > MAX_LEAD_M:
        questions.append(
            f"The changes of position in '{labels.key}' reach {step:.3g} a step, so they are not "
            "in metres. For a range of -1 to 1 give --actions delta, and for targets --actions "
            f"absolute. For another unit, such as millimetres, {_MOTION}."
        )
    widths_m = [state.width_m(values) for values, _ in sample]
    openings_m = [state.opening_m(values) for values, _ in sample]
    least, most = np.median([(one.min(), one.max()) for one in openings_m], axis=0)
    if most > MAX_OPENING_M or least < _SHUT_M:
        widest = most if most > MAX_OPENING_M else least
        questions.append(
            f"The gripper's opening in '{state.columns[-1][0]}' reaches {widest:.3g}, so it is not "
            "in metres. Give --opening SCALE,OFFSET, for metres = SCALE x value + OFFSET."
        )
    if options.gripper is not None:
        return questions
    commands = np.concatenate([actions[:, -1] for _, actions in sample])
    against_m = [
        opened_by_closing_m(width_m, labels.closed(actions))
        for width_m, (_, actions) in zip(widths_m, sample, strict=True)
    ]
    reversed_ = not questions and np.mean(against_m) > REVERSED_M
    if reversed_ or not (-1.01 <= commands.min() < -0.5 and commands.max() <= 1.01):
        seen = " and the fingers open on the high values" if reversed_ else ""
        questions.append(
            f"The last column of '{labels.key}' runs from {commands.min():.3g} to "
            f"{commands.max():.3g}{seen}. Which values open and close the gripper? "
            "Give --gripper OPENS,CLOSES."
        )
    return questions
