"""Describe a conversation in few characters, for lists on screen."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Protocol

from segue.conversation.overview import Ending, Overview, Source

LONGEST_WHOLE_ID = 24
SHORT_ID_LENGTH = 12
PROJECT_LENGTH = 20
LONGEST_WHOLE_ROUTE = 4
SECONDS_IN = {"y": 31_536_000, "d": 86_400, "h": 3600, "m": 60}
TOKENS_IN = {"B": 1e9, "M": 1e6, "k": 1e3}
BYTES_IN = {"GB": 1e9, "MB": 1e6, "kB": 1e3}


class Flagged(Protocol):
    """The fields that `flags` reads, which a listing's row and a search hit both have."""

    @property
    def ending(self) -> Ending | None: ...
    @property
    def copied_from(self) -> Source | None: ...
    @property
    def parent(self) -> str | None: ...
    @property
    def author(self) -> str | None: ...


def flags(row: Flagged) -> str:
    """Return the tags that go before a title, such as "[limit] [copy] "."""
    tags = []
    if row.ending and row.ending.kind == "usage_limit":
        tags.append("limit")
    if row.copied_from:
        tags.append("copy")
    if row.parent:
        tags.append("sub-agent")
    if row.author is not None:  # only the archive knows a conversation's author
        tags.append("archived")
    if row.author:
        tags.append(f"by {row.author}")
    return "".join(f"[{tag}] " for tag in tags)


def thread_flags(row: Overview) -> str:
    """Return the tags of a row that stands for its whole thread. Its route already shows whether it is a copy."""
    tags = flags(row._replace(copied_from=None) if len(row.route) > 1 else row)
    return f"[split] {tags}" if row.is_split else tags


def route(tools: Sequence[str]) -> str:
    """Write the tools that a thread went through, as in "claude > codex > claude". A long route loses its middle."""
    if len(tools) > LONGEST_WHOLE_ROUTE:
        tools = [tools[0], "…", *tools[-2:]]
    return " > ".join(tools)


def short_id(conversation_id: str) -> str:
    """Shorten a long id to its end, since ids made in the same minute may start alike."""
    is_file_path = os.path.isabs(conversation_id)
    if len(conversation_id) <= LONGEST_WHOLE_ID or is_file_path:
        return conversation_id
    return conversation_id[-SHORT_ID_LENGTH:].lstrip("-")


def project(workspace: str | None) -> str:
    """Return the name of the workspace's folder, or "-" if the workspace is unknown."""
    if not workspace:
        return "-"
    path = workspace.replace("\\", "/").rstrip("/")
    return os.path.basename(path)[:PROJECT_LENGTH] or "/"


def age(time: datetime) -> str:
    """Say how long ago a time was, as in "3d" or "now"."""
    seconds = (datetime.now(UTC) - time).total_seconds()
    for unit, unit_seconds in SECONDS_IN.items():
        if seconds >= unit_seconds:
            return f"{int(seconds // unit_seconds)}{unit}"
    return "now"


def date(time: datetime) -> str:
    """Write a time's day in the local zone, as in "2026-04-15"."""
    return f"{time.astimezone():%Y-%m-%d}"


def when(time: datetime, as_date: bool) -> str:
    """Write a time as a date, or else as an age."""
    return date(time) if as_date else age(time)


def token_count(count: int) -> str:
    """Write a number of tokens for people, as in "950", "12.5k" or "1.2M"."""
    for unit, unit_tokens in TOKENS_IN.items():
        if count >= unit_tokens:
            return f"{count / unit_tokens:.1f}{unit}"
    return str(count)


def dollars(amount: float) -> str:
    """Write a cost in US dollars. A cost that would round to nothing is shown as "<$0.01"."""
    text = f"${amount:,.2f}"
    return "<$0.01" if amount > 0 and text == "$0.00" else text


def size(count: int) -> str:
    """Write a number of bytes for people, as in "1.5 MB" or "15 MB"."""
    for unit, unit_bytes in BYTES_IN.items():
        if count >= unit_bytes:
            amount = count / unit_bytes
            decimals = 1 if amount < 10 else 0
            return f"{amount:.{decimals}f} {unit}"
    return f"{count} B"
