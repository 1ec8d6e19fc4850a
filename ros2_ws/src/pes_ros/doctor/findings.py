"""What a check has to say."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """The result of one check.

    A fault keeps the rig from working. A warning does not, but costs something.
    """

    level: Literal["ok", "warning", "fault"]
    subject: str
    message: str
    fix: str = ""


def fault(subject: str, message: str, fix: str) -> Finding:
    """A finding that keeps the rig from working."""
    return Finding("fault", subject, message, fix)


def warning(subject: str, message: str, fix: str) -> Finding:
    """A finding that costs something, but lets the rig work."""
    return Finding("warning", subject, message, fix)


def from_message(level: Literal["warning", "fault"], subject: str, text: object) -> Finding:
    """A finding from one of our messages, whose last sentence is the remedy."""
    cause, _, remedy = str(text).rstrip(".").rpartition(". ")
    return Finding(level, subject, cause or remedy, remedy if cause else "Check the driver")


def or_ok(findings: Iterable[Finding], subject: str, message: str) -> list[Finding]:
    """The findings, or else one that says that all is well."""
    return list(findings) or [Finding("ok", subject, message)]
