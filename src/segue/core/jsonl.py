"""Read JSON Lines as tools really leave it: huge, compressed, half written or damaged."""

import io
import json
import os
import re
import zlib
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import IO, Any, TypeVar

import msgspec
from msgspec.json import Decoder

from segue.core.coerce import well_formed
from segue.core.errors import SegueError

T = TypeVar("T")

MAX_LINE = 256 << 20
GLANCE = 64 << 20  # the most that a listing reads from either end of a file
BLOCK = 1 << 18
DAMAGED = "damaged line"
TORN = "unfinished last line"
OBJECTS = Decoder(dict[str, Any])


def records(
    path: str, decoder: Decoder[T], skipped: Counter[str], start: int = 0, end: int | None = None
) -> Iterator[tuple[int, T]]:
    """Yield each whole record with the offset of its line, and count the damage in `skipped`."""
    with _open(path, start, BLOCK if end is None else 1 << 14) as file:
        offset = start
        while (end is None or offset < end) and (line := file.readline(MAX_LINE + 1)):
            if len(line) > MAX_LINE:
                hint = "Remove that line from a copy of the file."
                raise SegueError("unreadable", f"{path} has a line over the limit of {MAX_LINE >> 20} MiB.", hint)
            try:
                record = decoder.decode(line)
            except ValueError:
                for record in _salvage(line, decoder, skipped):
                    yield offset, record
            else:
                yield offset, record
            offset += len(line)


def head(path: str, decoder: Decoder[T]) -> Iterator[T]:
    """The first records, for as long as the caller wants them and a glance lasts."""
    with _open(path, buffer=1 << 14) as file:
        room = GLANCE
        while line := file.readline(room):
            room -= len(line)
            yield from decode_line(line, decoder)


def tail(path: str, decoder: Decoder[T]) -> Iterator[T]:
    """The last records, newest first, for as long as the caller wants them and a glance lasts."""
    size, done = 1 << 14, 0
    while True:
        data = last_bytes(path, size)
        lines = io.BytesIO(data[: len(data) - done]).readlines()
        whole_file = len(data) < size
        for line in reversed(lines if whole_file else lines[1:]):
            yield from reversed(decode_line(line, decoder))
        if whole_file or size >= GLANCE:
            return
        size, done = size * 16, len(data) - len(lines[0])


def last_with(data: bytes, marker: bytes, decoder: Decoder[T]) -> Iterator[T]:
    """The records in `data` whose lines hold `marker`, newest first. No other line is decoded."""
    end = len(data)
    while (found := data.rfind(marker, 0, end)) >= 0:
        end = data.rfind(b"\n", 0, found) + 1
        stop = data.find(b"\n", found)
        yield from decode_line(data[end : stop if stop >= 0 else None], decoder)


def last_bytes(path: str, size: int) -> bytes:
    if path.endswith(".zst"):
        return _unpacked_end(path, os.stat(path).st_mtime_ns)[-size:]
    with open(path, "rb", buffering=0) as file:
        file.seek(max(file.seek(0, io.SEEK_END) - size, 0))
        return file.read(size)


def contains(path: str, marker: bytes, start: int = 0) -> bool:
    """Look for bytes, at a small part of the cost of decoding."""
    with _open(path, start) as file:
        edge = b""
        while block := file.read(BLOCK):
            if marker in block or marker in edge + block[: len(marker)]:
                return True
            edge = block[-len(marker) :]
    return False


def fingerprint(path: str, offset: int) -> int:
    """Changes if the file was rewritten, rather than appended to, since `offset` was noted."""
    with _open(path, max(offset - 512, 0)) as file:
        return zlib.crc32(file.read(min(offset, 512)))


def decode_line(line: bytes, decoder: Decoder[T]) -> list[T]:
    try:
        return [decoder.decode(line)]
    except ValueError:
        return _salvage(line, decoder, Counter())


def loads(data: bytes | str) -> Any:
    """One JSON value, whatever its byte-order mark or surrogates. None if it is not JSON."""
    try:
        return msgspec.json.decode(data)
    except ValueError:
        text = data if isinstance(data, str) else data.decode("utf-8-sig", "replace")
    try:
        return json.loads(_mended(json.loads(text, strict=False)))
    except ValueError:
        return None


def encode_lines(rows: Iterable[object]) -> Iterator[bytes]:
    """Compact, and with the characters escaped at which some tools would split a line."""
    for row in rows:
        line = msgspec.json.encode(row)
        if not line.isascii():
            for char in "\x85\u2028\u2029":
                line = line.replace(char.encode(), b"\\u%04x" % ord(char))
        yield line + b"\n"


def _open(path: str, start: int = 0, buffer: int = BLOCK) -> IO[bytes]:
    if not path.endswith(".zst"):
        file = open(path, "rb", buffering=buffer)  # noqa: SIM115
        file.seek(start)
        return file
    import zstandard

    stream = zstandard.ZstdDecompressor().stream_reader(open(path, "rb"), read_across_frames=True)  # noqa: SIM115
    stream.seek(start)
    return io.BufferedReader(stream, buffer)


@lru_cache(maxsize=1)
def _unpacked_end(path: str, version: int) -> bytes:
    """A packed file has to be unpacked from its start, so that is done once."""
    with _open(path) as file:
        return b"".join(deque(iter(lambda: file.read(BLOCK), b""), maxlen=32))


def _mended(value: object) -> str:
    return well_formed(json.dumps(value, ensure_ascii=False))


def _salvage(line: bytes, decoder: Decoder[T], skipped: Counter[str]) -> list[T]:
    """The whole records on a line that the fast decoder refused."""
    text = line.decode("utf-8-sig", "replace").strip()
    found, damaged = [], "\0" in text
    for piece in filter(None, re.split(r"\0+", text)):
        values, clean = _objects(piece, is_ended=line.endswith(b"\n"))
        damaged |= not clean
        for value in values:
            try:
                found.append(decoder.decode(_mended(value)))
            except ValueError:
                damaged = True
    if damaged:
        skipped[DAMAGED if line.endswith(b"\n") else TORN] += 1
    return found


def _objects(text: str, is_ended: bool) -> tuple[list[object], bool]:
    """The objects that stand side by side in `text`, or the one that follows a torn fragment; and if that was all."""
    parse = json.JSONDecoder(strict=False, parse_constant=lambda _: None).raw_decode
    values: list[object] = []
    at = 0
    try:
        while at < len(text):
            value, at = parse(text, at)
            values.append(value)
        return values, True
    except ValueError:
        if not is_ended:
            return values, False
    # A record and the fragment before it begin alike, unlike the objects nested in either. Few tries keep this linear.
    starts = re.finditer(r'\{"(?:parentUuid|timestamp|type|id|uuid)"', text[at + 1 :])
    for start, _ in zip(starts, range(64), strict=False):
        try:
            value, end = parse(text, at + 1 + start.start())
        except ValueError:
            continue
        if end == len(text):
            return [*values, value], False
    return values, False
