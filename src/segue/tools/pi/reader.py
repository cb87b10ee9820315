"""Read a Pi conversation: `tools/chain.py` finds the live branch, and each entry on it is at most one message."""

from collections.abc import Iterator
from datetime import datetime
from itertools import count, islice

from segue.conversation.model import Message
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text
from segue.core.times import parse_time
from segue.tools.chain import Link, live_branch
from segue.tools.failures import failure_in, reset_time_in
from segue.tools.pi.entries import ENTRIES, Entry, message_of
from segue.tools.reader import Glance, RawText, Reader, Reading, words_of
from segue.tools.store import Ref

TURN_ROLES = ("user", "assistant", "toolResult")
TITLE_LINE = "title"  # Oh My Pi puts it before the header, and may share Pi's folder
NAME_WINDOW = 4 * 1024 * 1024  # a name is stored only once, at the point where it was given
PROMPT_WITHIN = 500  # entries
# Pi keeps only the provider's words for an error.


class PiReader(Reader):
    """Reads Pi's files."""

    def glance(self, ref: Ref) -> Glance:
        """Describe the conversation from the two ends of its file."""
        header = _header(ref.path)
        early_name, first_words = _opening(ref.path)
        name = _latest_name(ref.path, default=early_name)
        last = _last_turn_entry(ref.path)
        return Glance(
            title=name.strip() or first_words,
            workspace=as_text(header.cwd) or None,
            started_at=parse_time(header.timestamp),
            updated_at=parse_time((last or header).timestamp),
            ending=_ending(last) if last else None,
        )

    def raw_text(self, ref: Ref) -> RawText:
        """Return the conversation's file, which holds all of its text."""
        return RawText(files=[ref.path])

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the messages of the live branch."""
        header = _header(ref.path)
        forked_at = parse_time(header.timestamp) if header.parent_session else None
        numbers = count()

        def link_of(entry: Entry) -> Link | None:
            return _link(entry, next(numbers))

        for position, entry in live_branch(ref.path, ENTRIES, link_of, reading):
            if not (forked_at and _is_before(entry, forked_at)):  # the parent paid for what a fork inherited
                _count_usage(entry, reading)
            if message := self.message_of(entry, reading):
                reading.position = position
                yield message

    def message_of(self, entry: Entry, reading: Reading) -> Message | None:
        """Turn an entry into a message. A fork's reader adds its own kinds of entry here."""
        return message_of(entry, reading)


def _header(path: str) -> Entry:
    """Return the first readable entry, which is the header unless that is damaged. Raises ValueError if none is."""
    for entry in jsonl.head(path, ENTRIES):
        if entry.type != TITLE_LINE:
            return entry
    raise ValueError("none of its lines is a record")


def _link(entry: Entry, number: int) -> Link | None:
    """Return an entry's place in the tree. The oldest files have no ids, and name an entry by its number."""
    if entry.type in ("session", TITLE_LINE):
        return None
    if isinstance(entry.first_kept_entry_index, int):
        first_kept = f"#{entry.first_kept_entry_index}"
    else:
        first_kept = as_text(entry.first_kept_entry_id)
    entry_id = as_text(entry.id) or f"#{number}"
    parent = None if entry.parent_id is None else as_text(entry.parent_id)
    return Link(entry_id, parent, first_kept)


def _is_before(entry: Entry, moment: datetime) -> bool:
    at = parse_time(entry.timestamp)
    return at is not None and at < moment


def _count_usage(entry: Entry, reading: Reading) -> None:
    """Add an entry's tokens. Pi counts cached tokens separately from input."""
    usage = as_dict(entry.usage or as_dict(entry.message).get("usage"))
    fresh = as_int(usage.get("input"))
    written = as_int(usage.get("cacheWrite"))
    cached = as_int(usage.get("cacheRead"))
    reading.spend(
        input_tokens=fresh + written + cached,
        output_tokens=as_int(usage.get("output")),
        cached_tokens=cached,
    )


def _opening(path: str) -> tuple[str, str]:
    """Return any name given before the first prompt, and that prompt (or else the first reply)."""
    name = ""
    reply = ""
    for entry in islice(jsonl.head(path, ENTRIES), PROMPT_WITHIN):
        if entry.type == "session_info":
            name = as_text(entry.name)
        elif message := message_of(entry, Reading()):
            text = words_of(message)
            if text and message.role == "user":
                return name, text
            reply = reply or text
    return name, reply


def _latest_name(path: str, default: str) -> str:
    """Return the newest name near the end of the file. It is empty if the user cleared the name."""
    end_of_file = jsonl.last_bytes(path, NAME_WINDOW)
    for entry in jsonl.last_with(end_of_file, b'"session_info"', ENTRIES):
        if entry.type == "session_info":
            return as_text(entry.name)
    return default


def _last_turn_entry(path: str) -> Entry | None:
    """Return the file's last prompt, reply or result."""
    for entry in jsonl.tail(path, ENTRIES):
        if entry.role() in TURN_ROLES:
            return entry
    return None


def _ending(last: Entry) -> Ending:
    """Say how the conversation ended, from its last prompt, reply or result."""
    body = as_dict(last.message)
    reason = body.get("stopReason")
    error = as_text(body.get("errorMessage"))
    if reason == "error" and failure_in(error) == "usage_limit":
        return Ending("usage_limit", resets_at=reset_time_in(error, parse_time(last.timestamp)))
    if last.role() == "assistant" and reason in ("stop", None):
        return Ending("finished")
    return Ending("interrupted")


READER = PiReader
