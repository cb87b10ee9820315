"""Read JSON Lines as tools really leave it: huge, compressed, half written or damaged."""

import io
import json
import os
import re
import zlib
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import IO, Any, TypeVar

import msgspec
from msgspec.json import Decoder

from segue.core.coerce import as_dict, well_formed
from segue.core.errors import SegueError

T = TypeVar("T")

MAX_LINE = 256 << 20
GLANCE = 64 << 20  # the most that a listing reads from either end of a file
BLOCK = 1 << 18
SMALL_BLOCK = 1 << 14  # for when only a few lines are wanted
FINGERPRINT_BYTES = 512
PACKED_TAIL_BLOCKS = 32

# What `records` counts as skipped.
DAMAGED = "damaged line"
TORN = "unfinished last line"

OBJECTS = Decoder(dict[str, Any])

# How tools' records begin, unlike the objects nested in them.
RECORD_START = r'\{"(?:parentUuid|timestamp|type|id|uuid)"'
MAX_SALVAGE_TRIES = 64  # few tries keep the salvage of a line linear

# Some tools split a line at these characters, even inside a JSON string.
LINE_SEPARATORS = "\x85\u2028\u2029"


def records(
    path: str, decoder: Decoder[T], skipped: Counter[str], start: int = 0, end: int | None = None
) -> Iterator[tuple[int, T]]:
    """Yield each whole record between two offsets, with the offset of its line. Damage is counted in `skipped`."""
    buffer_size = BLOCK if end is None else SMALL_BLOCK
    with _open(path, start, buffer_size) as file:
        offset = start
        while end is None or offset < end:
            line = file.readline(MAX_LINE + 1)
            if not line:
                return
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
    """Yield the file's first records, reading no more than `GLANCE` bytes."""
    with _open(path, buffer_size=SMALL_BLOCK) as file:
        room = GLANCE
        while line := file.readline(room):
            room -= len(line)
            yield from decode_line(line, decoder)


def tail(path: str, decoder: Decoder[T]) -> Iterator[T]:
    """Yield the file's last records, newest first, reading ever larger ends of it up to `GLANCE` bytes."""
    size = SMALL_BLOCK
    bytes_yielded = 0
    while True:
        data = last_bytes(path, size)
        is_whole_file = len(data) < size
        lines = io.BytesIO(data[: len(data) - bytes_yielded]).readlines()
        whole_lines = lines if is_whole_file else lines[1:]
        for line in reversed(whole_lines):
            yield from reversed(decode_line(line, decoder))
        if is_whole_file or size >= GLANCE:
            return
        size *= 16
        bytes_yielded = len(data) - len(lines[0])


def last_with(data: bytes, marker: bytes, decoder: Decoder[T]) -> Iterator[T]:
    """Yield the records in `data` whose lines hold `marker`, newest first. No other line is decoded."""
    from stringzilla import rfind  # many times faster than bytes.rfind, which is much of a first listing

    position = rfind(data, marker)
    while position >= 0:
        line_start = data.rfind(b"\n", 0, position) + 1
        line_end = data.find(b"\n", position)
        line = data[line_start:line_end] if line_end >= 0 else data[line_start:]
        yield from decode_line(line, decoder)
        position = rfind(data, marker, 0, line_start)


def last_bytes(path: str, size: int) -> bytes:
    """Return the last `size` bytes of the file's text, or all of a shorter file."""
    if path.endswith(".zst"):
        return _unpacked_end(path, os.stat(path).st_mtime_ns)[-size:]
    with open(path, "rb", buffering=0) as file:
        file_size = file.seek(0, io.SEEK_END)
        file.seek(max(file_size - size, 0))
        return file.read(size)


def contains(path: str, marker: bytes, start: int = 0) -> bool:
    """Say whether the file holds these bytes after `start`. This costs a small part of decoding it."""
    with _open(path, start) as file:
        previous_end = b""
        while block := file.read(BLOCK):
            seam = previous_end + block[: len(marker)]
            if marker in block or marker in seam:
                return True
            previous_end = block[-len(marker) :]
    return False


def line_blocks(path: str) -> Iterator[bytes]:
    """Yield a file's text in blocks that end where a line ends, unless that line is longer than `MAX_LINE`."""
    with _open(path, buffer_size=SMALL_BLOCK) as file:
        while block := file.read(BLOCK):
            yield block + file.readline(MAX_LINE)


def fingerprint(path: str, offset: int) -> int:
    """Return a checksum of the bytes just before `offset`. It changes if the file is rewritten, not appended to."""
    start = max(offset - FINGERPRINT_BYTES, 0)
    with _open(path, start) as file:
        return zlib.crc32(file.read(offset - start))


def decode_line(line: bytes, decoder: Decoder[T]) -> list[T]:
    """Return the records on a line: normally one, but none or several on a damaged line."""
    try:
        return [decoder.decode(line)]
    except ValueError:
        return _salvage(line, decoder, Counter())


def loads(data: bytes | str) -> Any:
    """Decode one JSON value, whatever its byte-order mark or surrogates. Returns None if it is not JSON."""
    try:
        return msgspec.json.decode(data)
    except ValueError:
        text = data if isinstance(data, str) else data.decode("utf-8-sig", "replace")
    try:
        value = json.loads(text, strict=False)
        return json.loads(_as_clean_json(value))
    except ValueError:
        return None


def read_object(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the JSON object in a whole file. A file that is missing, unreadable or damaged counts as empty."""
    try:
        with open(path, "rb") as file:
            return as_dict(loads(file.read()))
    except (OSError, RecursionError):
        return {}


def encode_lines(rows: Iterable[object]) -> Iterator[bytes]:
    """Yield each row as one compact line of JSON."""
    for row in rows:
        line = msgspec.json.encode(row)
        if not line.isascii():
            for separator in LINE_SEPARATORS:
                line = line.replace(separator.encode(), b"\\u%04x" % ord(separator))
        yield line + b"\n"


def _open(path: str, start: int = 0, buffer_size: int = BLOCK) -> IO[bytes]:
    """Open a plain or a zstd file at an offset in its text."""
    if not path.endswith(".zst"):
        file = open(path, "rb", buffering=buffer_size)  # noqa: SIM115
        file.seek(start)
        return file
    import zstandard

    packed = open(path, "rb")  # noqa: SIM115
    stream = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
    stream.seek(start)
    return io.BufferedReader(stream, buffer_size)


@lru_cache(maxsize=1)
def _unpacked_end(path: str, version: int) -> bytes:
    """Return the end of a zstd file. It has to be unpacked from its start, so that is done once for each `version`."""
    last_blocks: deque[bytes] = deque(maxlen=PACKED_TAIL_BLOCKS)
    with _open(path) as file:
        while block := file.read(BLOCK):
            last_blocks.append(block)
    return b"".join(last_blocks)


def _as_clean_json(value: object) -> str:
    return well_formed(json.dumps(value, ensure_ascii=False))


def _salvage(line: bytes, decoder: Decoder[T], skipped: Counter[str]) -> list[T]:
    """Return the whole records on a line that the fast decoder refused, and count the line if any of it is lost."""
    text = line.decode("utf-8-sig", "replace").strip()
    is_ended = line.endswith(b"\n")
    is_damaged = "\0" in text  # a crash can leave a run of zero bytes between records
    salvaged = []
    for piece in filter(None, re.split(r"\0+", text)):
        values, is_clean = _whole_objects(piece, is_ended)
        if not is_clean:
            is_damaged = True
        for value in values:
            try:
                salvaged.append(decoder.decode(_as_clean_json(value)))
            except ValueError:
                is_damaged = True
    if is_damaged:
        skipped[DAMAGED if is_ended else TORN] += 1
    return salvaged


def _whole_objects(text: str, is_ended: bool) -> tuple[list[object], bool]:
    """Return the objects that stand side by side in `text`, and whether they were all of it.

    On an ended line, a record that was appended after a torn fragment is found too.
    """
    parse = json.JSONDecoder(strict=False, parse_constant=lambda _: None).raw_decode
    values: list[object] = []
    position = 0
    try:
        while position < len(text):
            value, position = parse(text, position)
            values.append(value)
        return values, True
    except ValueError:
        if not is_ended:
            return values, False

    later_starts = re.compile(RECORD_START).finditer(text, position + 1)
    for start in islice(later_starts, MAX_SALVAGE_TRIES):
        try:
            value, end = parse(text, start.start())
        except ValueError:
            continue
        if end == len(text):
            return [*values, value], False
    return values, False
