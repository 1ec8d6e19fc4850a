"""What a check has to say."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """A fault keeps the rig from working. A warning does not, but costs something."""

    level: Literal["ok", "warning", "fault"]
    subject: str
    message: str
    fix: str = ""


def fault(subject: str, message: str, fix: str) -> Finding:
    return Finding("fault", subject, message, fix)


def warning(subject: str, message: str, fix: str) -> Finding:
    return Finding("warning", subject, message, fix)


def from_message(level: Literal["warning", "fault"], subject: str, text: object) -> Finding:
    """From one of our messages, whose last sentence is the remedy."""
    cause, _, remedy = str(text).rstrip(".").rpartition(". ")
    return Finding(level, subject, cause or remedy, remedy if cause else "Check the driver")


def or_ok(findings: Iterable[Finding], subject: str, message: str) -> list[Finding]:
    return list(findings) or [Finding("ok", subject, message)]
