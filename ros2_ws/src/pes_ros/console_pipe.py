"""What passes between the console and its link to the graph: lines of JSON, and JPEG files."""

import json
from collections.abc import Iterator
from typing import IO, Any

Message = dict[str, Any]


def packed(message: Message, attachment: bytes = b"") -> bytes:
    """A message as it goes into a pipe."""
    size = {"bytes": len(attachment)} if attachment else {}
    return json.dumps(message | size, allow_nan=False).encode() + b"\n" + attachment


def unpacked(pipe: IO[bytes]) -> Iterator[tuple[Message, bytes]]:
    """Each whole message with its attachment, until the pipe closes."""
    while (line := pipe.readline()).endswith(b"\n"):
        message = json.loads(line)
        size = message.pop("bytes", 0)
        if len(attachment := pipe.read(size)) == size:
            yield message, attachment
