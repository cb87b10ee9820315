"""Know which tools have hit a usage limit, and until when.

There are two sources. Segue records a limit when it sees an agent hit one. A limit that was hit without Segue is found
in the tool's own store, as the ending of a recent conversation. Whichever source has the later news decides.
"""

import heapq
import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from segue.conversation.overview import Overview
from segue.core.errors import SegueError
from segue.core.files import write_atomically
from segue.core.paths import state_dir
from segue.core.serialize import to_json
from segue.core.times import parse_time
from segue.history import lineage
from segue.history.reading import overview
from segue.history.stores import Found, scan
from segue.tools.registry import tool_named
from segue.tools.tool import Tool

VERSION = 1
UNKNOWN_RESET = timedelta(minutes=30)  # how long a limit is assumed to last if the tool gives no time
RECENT_CONVERSATIONS = 20  # how many of a store's newest conversations are checked for a limit
# A reply that was already under way may finish just after a limit. It does not show that the limit has lifted.
LATE_REPLY = timedelta(minutes=1)


class Limit(NamedTuple):
    """A tool's refusal to work before `until`. `is_guess` is set if the tool gave no reset time."""

    until: datetime
    is_guess: bool = False


class _News(NamedTuple):
    """What was known about a tool at one moment. `limit` is None if the user said to forget the limit."""

    at: datetime
    limit: Limit | None


class _Conversation(NamedTuple):
    """A conversation's place in its store, and its description."""

    found: Found
    about: Overview


def record_limit(tool_name: str, resets_at: datetime | None) -> Limit:
    """Record that a tool has just hit a usage limit, and return the limit.

    If `resets_at` is unknown or already past, the limit is guessed to last 30 minutes.
    """
    now = datetime.now(UTC)
    limit = limit_hit_at(now, resets_at if resets_at and resets_at > now else None)
    _write_record(tool_named(tool_name), {"until": limit.until, "is_guess": limit.is_guess, "recorded_at": now})
    return limit


def current_limit(tool_name: str) -> Limit | None:
    """Return the limit that a tool is under now, or None if the tool is not known to be limited.

    A limit ends at its reset time, or earlier if the tool has since finished a turn.
    """
    tool = tool_named(tool_name)
    conversations = _recent_conversations(tool)

    news = _limits_in(conversations)
    recorded = _read_record(tool)
    if recorded:
        news.append(recorded)
    if not news:
        return None

    latest = max(news, key=lambda item: item.at)
    if latest.limit is None or latest.limit.until <= datetime.now(UTC):
        return None
    if any(_has_worked_since(latest.at + LATE_REPLY, conversation) for conversation in conversations):
        return None
    return latest.limit


def forget_limit(tool_name: str) -> None:
    """Forget that a tool is limited, so that the tool is tried again. A later limit counts as usual."""
    if current_limit(tool_name):
        # The limit may also be in the tool's store, so deleting Segue's record would not be enough.
        _write_record(tool_named(tool_name), {"until": None, "recorded_at": datetime.now(UTC)})


def limit_hit_at(hit_at: datetime, resets_at: datetime | None) -> Limit:
    """Return the limit that began at `hit_at`. Without a reset time, its end is a guess."""
    if resets_at:
        return Limit(until=resets_at)
    return Limit(until=hit_at + UNKNOWN_RESET, is_guess=True)


def _recent_conversations(tool: Tool) -> list[_Conversation]:
    """Describe the tool's newest conversations, skipping any that cannot be read."""
    newest = heapq.nlargest(RECENT_CONVERSATIONS, scan([tool], []), key=lambda found: found.ref.modified)
    conversations = []
    for found in newest:
        try:
            conversations.append(_Conversation(found, overview(found, None)))
        except SegueError:
            continue
    return conversations


def _limits_in(conversations: list[_Conversation]) -> list[_News]:
    """Return the limits that these conversations ended in."""
    news = []
    for _, about in conversations:
        if about.ending and about.ending.kind == "usage_limit":
            limit = limit_hit_at(about.updated_at, about.ending.resets_at)
            was_opened_after_reset = limit.until <= about.updated_at  # that is no news of a later limit
            if not was_opened_after_reset:
                news.append(_News(about.updated_at, limit))
    return news


def _has_worked_since(moment: datetime, conversation: _Conversation) -> bool:
    """Say whether the tool finished a turn in this conversation after `moment`.

    Opening or copying a conversation also updates it, so the proof is a request that used tokens. Where a conversation
    records no tokens, its own time is trusted, unless the conversation is a copy.
    """
    found, about = conversation
    is_finished = about.ending is not None and about.ending.kind == "finished"
    if not is_finished or about.updated_at <= moment:
        return False
    try:
        last_reply_at = _last_reply_time(found)
        if last_reply_at:
            return last_reply_at > moment
        return lineage.of_copy(about.tool, about.id) is None
    except Exception:  # a damaged file proves nothing
        return False


def _last_reply_time(found: Found) -> datetime | None:
    """Return the time of a conversation's last reply that used tokens, or None if it records no such reply."""
    from segue.tools.meter import Bookmark, Request  # the meters are slow to import

    events = found.tool.meter.read(found.ref, Bookmark())
    times = [event.at for event in events if isinstance(event, Request) and event.output_tokens and event.at]
    return max(times, default=None)


def _read_record(tool: Tool) -> _News | None:
    """Read Segue's record of a tool's limit. Returns None if the record is missing or damaged."""
    path = _record_file(tool)
    try:
        stored = json.loads(path.read_bytes())
        until = parse_time(stored["until"])
        recorded_at = parse_time(stored.get("recorded_at"))
        if recorded_at is None:  # version 0.1.0 stored only `until`
            recorded_at = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    except (OSError, ValueError, LookupError, TypeError):
        return None
    limit = Limit(until, is_guess=stored.get("is_guess") is True) if until else None
    return _News(recorded_at, limit)


def _write_record(tool: Tool, fields: dict[str, object]) -> None:
    path = _record_file(tool)
    # The draft's name is unique, because commands in different repositories may write this file at once.
    draft = path.with_suffix(f".{os.urandom(4).hex()}")
    text = to_json({"version": VERSION, **fields})
    write_atomically(path, [text.encode()], draft)


def _record_file(tool: Tool) -> Path:
    """Return the path of a tool's record. It is in the user's state folder, since a limit holds in every repository."""
    return state_dir() / "limits" / f"{tool.file_name}.json"
