"""Reads an MCAP file from its front, so that it needs no footer, summary or index.

`mcap` parses the records. Its own readers are not used, because they unpack a chunk without a limit
and drop the whole of a chunk that was cut off.
"""

import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Message, Schema

from pes_ros.bags.storage.records import MCAP, StoredMessage, require_record, unpack_chunk

_PARSERS: dict[int, Any] = {
    Opcode.SCHEMA: lambda body, _: Schema.read(body),
    Opcode.CHANNEL: lambda body, _: Channel.read(body),
    Opcode.CHUNK: lambda body, _: Chunk.read(body),
    Opcode.MESSAGE: Message.read,
}
_CACHE_BYTES = 64 << 20


class McapFile:
    """An open MCAP file. A place is a record's offset, and the message's within that chunk."""

    def __init__(self, path: Path, name: str) -> None:
        self._file, self._name, self._size = path.open("rb"), name, path.stat().st_size
        self._file.seek(max(self._size - len(MCAP), 0))
        self.cut = self._size <= len(MCAP) or self._file.read() != MCAP
        self._chunks: dict[int, bytes] = {}

    def entries(self) -> Iterator[StoredMessage]:
        kinds: dict[int, str] = {}
        channels: dict[int, tuple[str, str]] = {}
        try:
            for place, record in self._all_records():
                if isinstance(record, Schema):
                    kinds[record.id] = record.name
                elif isinstance(record, Channel):
                    kind, encoding = kinds.get(record.schema_id, "no type"), record.message_encoding
                    kind = kind if encoding == "cdr" else f"{kind} as {encoding}"
                    channels[record.id] = record.topic, kind
                elif isinstance(record, Message):
                    if (channel := channels.get(record.channel_id)) is None:
                        raise ValueError("a message belongs to no topic")
                    yield StoredMessage(*channel, record.log_time, place, record.data)
        except (ValueError, OverflowError, McapError, struct.error) as error:
            # A file that was never closed ends wherever the recorder was stopped.
            if not self.cut:
                raise ValueError(str(error) or "a record is too short") from error

    def read(self, place: tuple[int, int]) -> bytes:
        offset, inner = place
        if offset not in self._chunks:
            _, record = next(self._records(self._file, offset, self._size))
            if isinstance(record, Message):
                return record.data
            self._unpack(record, offset)
        content = self._chunks[offset]
        return next(self._records(BytesIO(content), inner, len(content)))[1].data

    def close(self) -> None:
        self._file.close()

    def _all_records(self) -> Iterator[tuple[tuple[int, int], Any]]:
        for offset, record in self._records(self._file, len(MCAP), self._size):
            if isinstance(record, Chunk):
                content = self._unpack(record, offset)
                for inner, one in self._records(BytesIO(content), 0, len(content)):
                    yield (offset, inner), one
            else:
                yield (offset, 0), record

    def _records(self, stream: BinaryIO, offset: int, end: int) -> Iterator[tuple[int, Any]]:
        """The schemas, channels, chunks and messages from `offset` on, each with its own offset."""
        head = ReadDataStream(stream)
        while offset < end:
            stream.seek(offset)
            opcode, length = head.read1(), head.read8()
            if opcode in (Opcode.DATA_END, Opcode.FOOTER):
                return
            start = stream.tell()
            present = min(length, end - start)
            if not opcode or (present < length and not (self.cut and opcode == Opcode.CHUNK)):
                raise ValueError(f"the record at byte {offset} is broken")
            if parse := _PARSERS.get(opcode):
                require_record(present, self._name)
                yield offset, parse(ReadDataStream(BytesIO(stream.read(present))), length)
            offset = start + length

    def _unpack(self, chunk: Chunk, offset: int) -> bytes:
        """The content of the chunk just read. A few are kept, as messages are read by stamp."""
        size, checksum = chunk.uncompressed_size, chunk.uncompressed_crc
        require_record(size, self._name)
        content = unpack_chunk(chunk.data, chunk.compression, size)
        torn = self.cut and self._file.tell() == self._size and len(content) < size
        if not torn and (len(content) != size or checksum not in (0, zlib.crc32(content))):
            raise ValueError(f"the chunk at byte {offset} does not match its size or checksum")
        while sum(map(len, self._chunks.values())) > _CACHE_BYTES:
            del self._chunks[next(iter(self._chunks))]
        self._chunks[offset] = content
        return content
