"""The base class that reads what a tool recorded of its requests, its limits and its quota.

A meter is apart from the tool's reader, because it needs different records: a turn that was rewound is no longer part
of the conversation, but it was paid for. A tool's folder may export a meter as `METER` in `meter.py`. Without one, the
tokens that the tool's reader reports are used.
"""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from msgspec.json import Decoder

from segue.conversation.model import Usage
from segue.core import jsonl
from segue.tools.quota import QuotaReading
from segue.tools.reader import Reading
from segue.tools.store import Ref

if TYPE_CHECKING:
    from segue.tools.tool import Tool

RECENT_CONVERSATIONS = 40  # how many of the newest conversations are searched for a quota reading
QUOTA_WITHIN = 512 * 1024  # bytes from a file's end


class Request(NamedTuple):
    """One request to a model. No token is in two of the counts, so `input_tokens` is without the cache.

    Requests with the same `key` are one request, even in different conversations of a tool.
    """

    key: str
    at: datetime | None
    model: str
    input_tokens: int
    output_tokens: int  # with reasoning
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    hour_cache_write_tokens: int = 0  # the part of the writes that is kept for an hour, which costs more
    speed: str = ""  # a mode with prices of its own, such as "fast"
    recorded_cost: float | None = None  # in US dollars, if the tool worked out a cost
    window: int | None = None  # the model's context window, if the tool recorded it
    is_inherited: bool = False  # a fork copied the record from the conversation that made the request
    is_aside: bool = False  # the request had a context of its own, as a sub-agent's or a compaction's has

    def context_tokens(self) -> int:
        """Return all the tokens that were sent, cached or not."""
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens


class Refusal(NamedTuple):
    """A request that was refused because of a usage limit."""

    at: datetime | None
    resets_at: datetime | None


@dataclass
class Bookmark:
    """Where a meter stopped in a file, so that the next pass reads only what was appended. It is stored as JSON."""

    offset: int = 0
    fingerprint: int = 0
    notes: dict[str, Any] = field(default_factory=dict)  # what earlier records said, such as the model


class Meter:
    """Reads a tool's requests. This base class gets them from the tool's reader, so it misses rewound turns."""

    def __init__(self, tool: "Tool") -> None:
        self.tool = tool

    def can_resume(self, ref: Ref, bookmark: Bookmark) -> bool:
        """Say whether everything before `bookmark` is unchanged, so that reading can continue from there."""
        return False

    def read(self, ref: Ref, bookmark: Bookmark) -> Iterator[Request | Refusal]:
        """Yield the requests and refusals from `bookmark` on, and move the bookmark. A request may be repeated."""
        reading = Reading()
        at = None
        model = ""
        for number, message in enumerate(self.tool.reader.read(ref, reading)):
            at = message.at or at
            model = message.model or model
            if reading.usage and message.role == "assistant":
                yield _from_reader(f"{ref.id} {number}", at, model, reading.usage)
                reading.usage = None
        if reading.usage:
            yield _from_reader(f"{ref.id} end", at, model, reading.usage)

    def quota(self) -> list[QuotaReading]:
        """Return the recent quota readings in the tool's store, in any order."""
        return []

    def status_line_file(self) -> Path | None:
        """Return the settings file that names the tool's status line, if that command is told the quota."""
        return None

    def quota_in_status(self, status: dict[str, Any]) -> list[QuotaReading]:
        """Return the quota readings in what the tool sends to its status line."""
        return []


class LogMeter(Meter):
    """A meter for a tool that appends its records to a JSON Lines file."""

    decoder: ClassVar[Decoder[Any]] = jsonl.OBJECTS
    """Decodes one line. A decoder that names only the needed fields is several times faster."""

    def events_in(self, record: Any, ref: Ref, notes: dict[str, Any]) -> Iterator[Request | Refusal]:
        """Yield the requests and refusals in one record. `notes` keeps what later records need to know."""
        raise NotImplementedError

    def can_resume(self, ref: Ref, bookmark: Bookmark) -> bool:
        """Say whether the file was only appended to."""
        return bookmark.offset > 0 and jsonl.fingerprint(ref.path, bookmark.offset) == bookmark.fingerprint

    def read(self, ref: Ref, bookmark: Bookmark) -> Iterator[Request | Refusal]:
        """Yield the events from `bookmark` on. The bookmark stops before the last whole record, which is read again."""
        for offset, record in jsonl.records(ref.path, self.decoder, Counter(), bookmark.offset):
            bookmark.offset = offset
            yield from self.events_in(record, ref, bookmark.notes)
        bookmark.fingerprint = jsonl.fingerprint(ref.path, bookmark.offset)

    def recent_records(self, marker: bytes) -> Iterator[Any]:
        """Yield the records that hold `marker`, from the ends of the newest files. Unreadable files are skipped."""
        newest = heapq.nlargest(RECENT_CONVERSATIONS, self.tool.store.scan([]), key=lambda ref: ref.modified)
        for ref in newest:
            try:
                end_of_file = jsonl.last_bytes(ref.path, QUOTA_WITHIN)
            except Exception:  # also a damaged compressed file, whose error is the library's own
                continue
            yield from jsonl.last_with(end_of_file, marker, self.decoder)


def uncached(input_tokens: int, *cached_tokens: int) -> int:
    """Take the cached tokens out of an input count that includes them."""
    return max(input_tokens - sum(cached_tokens), 0)


def _from_reader(key: str, at: datetime | None, model: str, usage: Usage) -> Request:
    return Request(
        key=key,
        at=at,
        model=model,
        input_tokens=uncached(usage.input_tokens, usage.cached_tokens),
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens,
    )
