"""Reads an MCAP file from its front, so that it needs no footer, summary or index."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

from pes_ros.bags.storage.records import MCAP, StoredMessage, require_record, unpack_chunk

_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _DATA_END = 2, 3, 4, 5, 6, 15
_RECORD = struct.Struct("<BQ")
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")
_CHUNK_HEAD = struct.Struct("<16xQI")
_UNCHUNKED = -1
_CACHE_BYTES = 64 << 20


class McapFile:
    """A place is a record's offset in the file, and for a chunk the message's offset within it."""

    def __init__(self, path: Path, name: str) -> None:
        self._file = path.open("rb")
        self._name = name
        self._size = path.stat().st_size
        self._file.seek(max(self._size - len(MCAP), 0))
        self.cut = self._size <= len(MCAP) or self._file.read() != MCAP
        self._kinds: dict[int, str] = {}
        self._channels: dict[int, tuple[str, str]] = {}
        self._chunks: dict[int, memoryview] = {}

    def entries(self) -> Iterator[StoredMessage]:
        try:
            for place, code, body in self._records():
                if code == _MESSAGE:
                    channel, log_ns = _MESSAGE_HEAD.unpack_from(body)
                    if channel not in self._channels:
                        raise ValueError("a message belongs to no topic")
                    yield StoredMessage(
                        *self._channels[channel], log_ns, place, body[_MESSAGE_HEAD.size :]
                    )
                elif code == _SCHEMA:
                    self._kinds[struct.unpack_from("<H", body)[0]] = _text(body, 2)[0]
                elif code == _CHANNEL:
                    self._add_channel(body)
        except (ValueError, struct.error) as error:
            # A file that was never closed ends wherever the recorder was stopped.
            if not self.cut:
                raise ValueError(error) from error

    def read(self, place: tuple[int, int]) -> memoryview:
        offset, inner = place
        body = self._body(offset) if inner == _UNCHUNKED else _inner(self._chunk(offset), inner)[1]
        return body[_MESSAGE_HEAD.size :]

    def close(self) -> None:
        self._file.close()

    def _records(self) -> Iterator[tuple[tuple[int, int], int, memoryview]]:
        offset = len(MCAP)
        while True:
            code, length = self._head(offset)
            if code in (_DATA_END, _FOOTER):
                return
            whole = offset + _RECORD.size + length <= self._size
            if not code or not (whole or (self.cut and code == _CHUNK)):
                raise ValueError(f"the record at byte {offset} is broken")
            if code == _CHUNK:
                records, inner = self._chunk(offset), 0
                while inner < len(records):
                    inner_code, body = _inner(records, inner)
                    yield (offset, inner), inner_code, body
                    inner += _RECORD.size + len(body)
            elif code in (_SCHEMA, _CHANNEL, _MESSAGE):
                yield (offset, _UNCHUNKED), code, self._body(offset)
            if not whole:
                return
            offset += _RECORD.size + length

    def _head(self, offset: int) -> tuple[int, int]:
        self._file.seek(offset)
        code, length = _RECORD.unpack(self._file.read(_RECORD.size))
        return code, length

    def _body(self, offset: int) -> memoryview:
        length = min(self._head(offset)[1], self._size - self._file.tell())
        require_record(length, self._name)
        return memoryview(self._file.read(length))

    def _chunk(self, offset: int) -> memoryview:
        """Its records. A few are kept, as messages are read by stamp and not in stored order."""
        if offset not in self._chunks:
            while sum(map(len, self._chunks.values())) > _CACHE_BYTES:
                del self._chunks[next(iter(self._chunks))]
            self._chunks[offset] = self._unpack(offset)
        return self._chunks[offset]

    def _unpack(self, offset: int) -> memoryview:
        body = self._body(offset)
        size, checksum = _CHUNK_HEAD.unpack_from(body)
        require_record(size, self._name)
        compression, end = _text(body, _CHUNK_HEAD.size)
        (packed_size,) = struct.unpack_from("<Q", body, end)
        packed = bytes(body[end + 8 :][:packed_size])
        records = unpack_chunk(packed, compression, size)
        intact = len(records) == size and (not checksum or checksum == zlib.crc32(records))
        if not (intact or (self.cut and len(packed) < packed_size)):
            raise ValueError(f"the chunk at byte {offset} does not match its size or checksum")
        return memoryview(records)

    def _add_channel(self, body: memoryview) -> None:
        channel, schema = struct.unpack_from("<HH", body)
        topic, end = _text(body, 4)
        kind, encoding = self._kinds.get(schema, "no type"), _text(body, end)[0]
        self._channels[channel] = topic, (kind if encoding == "cdr" else f"{kind} as {encoding}")


def _inner(records: memoryview, offset: int) -> tuple[int, memoryview]:
    code, length = _RECORD.unpack_from(records, offset)
    body = records[offset + _RECORD.size :][:length]
    if not code or len(body) < length:
        raise ValueError("a record in a chunk is broken")
    return code, body


def _text(body: memoryview, offset: int) -> tuple[str, int]:
    """A string, and the offset after it."""
    end = offset + 4 + struct.unpack_from("<I", body, offset)[0]
    return bytes(body[offset + 4 : end]).decode(), end
