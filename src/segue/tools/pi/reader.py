import re
from collections.abc import Iterator
from datetime import timedelta
from itertools import count, islice

from segue.conversation.model import Message
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text
from segue.core.times import parse_time
from segue.tools.chain import Link, live_branch
from segue.tools.pi.entries import ENTRIES, Entry, message_of
from segue.tools.reader import Glance, Reader, Reading, words_of
from segue.tools.store import Ref

TURN_ROLES = ("user", "assistant", "toolResult")
NAME_WINDOW = 4 << 20  # a name is stored once, wherever the conversation then stood
LIMIT = re.compile(r"^429\b|usage.?limit|rate.?limit|quota|out of budget", re.I)  # Pi keeps only the provider's words
WAIT = re.compile(r"Try again in ~(\d{1,6}) min")


class PiReader(Reader):
    def glance(self, ref: Ref) -> Glance:
        header = _header(ref.path)
        name, prompt = _opening(ref.path)
        named = jsonl.last_with(jsonl.last_bytes(ref.path, NAME_WINDOW), b'"session_info"', ENTRIES)
        name = next((as_text(entry.name) for entry in named if entry.type == "session_info"), name)
        last = next((entry for entry in jsonl.tail(ref.path, ENTRIES) if entry.role() in TURN_ROLES), None)
        return Glance(
            title=name.strip() or prompt,
            workspace=as_text(header.cwd) or None,
            started_at=parse_time(header.timestamp),
            updated_at=parse_time((last or header).timestamp),
            ending=_ending(last) if last else None,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        header = _header(ref.path)
        forked_at = parse_time(header.timestamp) if header.parent_session else None
        numbers = count()
        for position, entry in live_branch(ref.path, ENTRIES, lambda entry: _link(entry, next(numbers)), reading):
            if not forked_at or (parse_time(entry.timestamp) or forked_at) >= forked_at:  # else it was inherited
                _count_usage(entry, reading)
            if message := message_of(entry, reading):
                reading.position = position
                yield message


def _header(path: str) -> Entry:
    """The first entry, which is another if the header is damaged."""
    if first := next(jsonl.head(path, ENTRIES), None):
        return first
    raise ValueError("none of its lines is a record")


def _link(entry: Entry, number: int) -> Link | None:
    """The oldest files have no ids, and their compactions name an entry by its number."""
    if entry.type == "session":
        return None
    index = entry.first_kept_entry_index
    kept = f"#{index}" if isinstance(index, int) else as_text(entry.first_kept_entry_id)
    return Link(as_text(entry.id) or f"#{number}", None if entry.parent_id is None else as_text(entry.parent_id), kept)


def _count_usage(entry: Entry, reading: Reading) -> None:
    usage = as_dict(entry.usage or as_dict(entry.message).get("usage"))
    fresh, written, cached = (as_int(usage.get(name)) for name in ("input", "cacheWrite", "cacheRead"))
    reading.spend(fresh + written + cached, as_int(usage.get("output")), cached)


def _opening(path: str) -> tuple[str, str]:
    """A name given before the first prompt, and that prompt (or the first reply)."""
    name = reply = ""
    for entry in islice(jsonl.head(path, ENTRIES), 500):
        if entry.type == "session_info":
            name = as_text(entry.name)
        elif message := message_of(entry, Reading()):
            text = words_of(message)
            if text and message.role == "user":
                return name, text
            reply = reply or text
    return name, reply


def _ending(last: Entry) -> Ending:
    body = as_dict(last.message)
    reason, error = body.get("stopReason"), as_text(body.get("errorMessage"))
    if reason == "error" and LIMIT.search(error):
        at, wait = parse_time(last.timestamp), WAIT.search(error)
        return Ending("usage_limit", at + timedelta(minutes=int(wait[1])) if at and wait else None)
    return Ending("finished" if last.role() == "assistant" and reason in ("stop", None) else "interrupted")


READER = PiReader
