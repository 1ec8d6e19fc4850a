"""The error that bad input raises, and the wording that every such message shares."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """Input that cannot be used. The message names the cause and the remedy."""


def suggestion(name: str, valid: Iterable[str]) -> str:
    """The nearest valid name, if one is near, and then all of them."""
    names = list(valid)
    nearest = difflib.get_close_matches(name, names, n=1)
    hint = f"Did you mean '{nearest[0]}'? " if nearest else ""
    return f"{hint}Valid choices: {', '.join(names)}."


def require_choice(what: str, name: str, valid: Iterable[str]) -> str:
    """Return `name`, or refuse it with the valid choices."""
    names = list(valid)
    if name not in names:
        raise InputError(f"Unknown {what} '{name}'. {suggestion(name, names)}")
    return name
