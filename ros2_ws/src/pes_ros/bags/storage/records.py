"""What the two storage formats share: how they are told apart, limits, and unpacking."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from pes_models.exchange.importer import FieldError

MCAP = b"\x89MCAP0\r\n"
SQLITE = b"SQLite format 3\0"
ZSTD = b"\x28\xb5\x2f\xfd"
ROS1 = b"#ROSBAG V"

MAX_RECORD_BYTES = 1 << 30
_BLOCK_BYTES = 1 << 16


class StoredMessage(NamedTuple):
    """A stored message. Its file can read `data` again from `place`."""

    topic: str
    kind: str
    log_ns: int
    place: tuple[int, int]
    data: bytes


class StorageFile(Protocol):
    """One file of a bag. `cut` tells, after `entries`, whether its end is missing."""

    cut: bool

    def entries(self) -> Iterator[StoredMessage]: ...

    def read(self, place: tuple[int, int]) -> bytes: ...

    def close(self) -> None: ...


def first_bytes(path: Path) -> bytes:
    """Enough of a file to tell the formats apart, or nothing if it cannot be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(SQLITE))
    return b""


def require_record(size: int, field: str) -> None:
    """Refuse a message or chunk that is too large."""
    if size > MAX_RECORD_BYTES:
        raise FieldError(
            field,
            f"has a message or chunk of over {MAX_RECORD_BYTES >> 30} GiB, which is the limit. "
            "Check the file for damage",
        )


def unpack_chunk(data: bytes, compression: str, size: int) -> bytes:
    """Decompress at most `size` bytes. Data that was cut off gives as many as it can."""
    if not compression:
        return data[:size]
    if compression == "lz4":
        from lz4.frame import LZ4FrameDecompressor

        unpacker = LZ4FrameDecompressor()
    elif compression == "zstd":
        unpacker = _zstd().ZstdDecompressor()
    else:
        raise ValueError(f"its compression '{compression}' is neither zstd nor lz4")
    try:
        return unpacker.decompress(data, size)
    except (RuntimeError, _zstd().ZstdError) as error:
        raise ValueError(error) from error


def unpack_message(data: bytes, topic: str, most: int | None = None) -> bytes:
    """A message as it was sent, or at least its first `most` bytes."""
    # No CDR message begins like a zstd frame, so this needs no word from metadata.yaml.
    if data[: len(ZSTD)] != ZSTD:
        return data
    zstd = _zstd()
    try:
        require_record(zstd.get_frame_info(data).decompressed_size or 0, topic)
        unpacked = zstd.ZstdDecompressor().decompress(data, most or MAX_RECORD_BYTES + 1)
    except zstd.ZstdError as error:
        raise FieldError(topic, f"has a message that cannot be unpacked ({error})") from error
    require_record(len(unpacked), topic)
    return unpacked


def unpack_file(source: Path, target: Path) -> None:
    """Write out a compressed storage file, as far as it goes."""
    zstd, room = _zstd(), 0.9 * shutil.disk_usage(target.parent).free
    with zstd.open(source) as packed, target.open("wb") as unpacked, suppress(EOFError):
        try:
            while block := packed.read1(_BLOCK_BYTES):
                if not (unpacked.tell() or block.startswith((MCAP, SQLITE))):
                    raise ValueError("it holds neither MCAP nor SQLite")
                if unpacked.tell() > room:
                    raise ValueError(f"{target.parent} is too small for it: set TMPDIR")
                unpacked.write(block)
        except zstd.ZstdError as error:
            raise ValueError(error) from error


def _zstd() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd
