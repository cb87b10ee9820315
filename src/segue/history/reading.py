"""Read one conversation. Whatever goes wrong in a reader leaves here as `unreadable`."""

import hashlib
import os
import sqlite3
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import islice

import msgspec

from segue.conversation.marks import unmark
from segue.conversation.model import Context, Conversation, GitState, Message
from segue.conversation.overview import UNTITLED, Overview, Source
from segue.conversation.private import withheld
from segue.conversation.redact import redact
from segue.conversation.secrets import Redactor
from segue.core.coerce import MAX_NESTING, well_formed
from segue.core.errors import SegueError, cause
from segue.core.jsonl import DAMAGED, TORN
from segue.history import lineage
from segue.history.start_commits import start_of
from segue.history.stores import Found, find
from segue.tools.reader import Reading, StartOver

TITLE_LENGTH = 100


def read(id: str, *, tool: str | None = None, raw: bool = False, last: int | None = None, at: int = 0) -> Conversation:
    """A conversation's live branch, with secrets redacted unless `raw`.

    `at` starts at that message, counted from 0. `last` keeps only so many from the end.
    """
    if at < 0 or (last or 0) < 0:
        raise SegueError("usage", "A number of messages cannot be negative.", "Give 0 or more.")
    found = find(id, tool)
    redactor = None if raw else Redactor(os.environ)
    about = overview(found, redactor)
    reading = Reading()
    chosen = deque(islice(messages(found, reading), at, None), maxlen=last)
    conversation = Conversation(
        tool=about.tool,
        id=about.id,
        title=about.title,
        workspace=about.workspace,
        started_at=about.started_at,
        updated_at=about.updated_at,
        messages=list(chosen),
        ending=about.ending,
        usage=reading.usage,
        parent=about.parent,
        copied_from=about.copied_from or source_of(found),
        author=about.author,
        git_at_start=start_state(found, reading),
        skipped=dict(reading.skipped),
    )
    return redact(conversation, redactor) if redactor else conversation


def overview(found: Found, redactor: Redactor | None) -> Overview:
    ref = found.ref
    with _guarded(found):
        glance = found.tool.reader.glance(ref)
    title = withheld(glance.title)[: TITLE_LENGTH * 10]  # even if raw, since copies and archives take this title
    title = " ".join((redactor.text(title) if redactor else title).split())  # cut later, or half a secret stays
    if len(title) > TITLE_LENGTH:
        title = title[: TITLE_LENGTH - 1] + "…"
    updated_at = glance.updated_at or datetime.fromtimestamp(ref.modified, UTC)
    return Overview(
        tool=ref.tool,
        id=ref.id,
        title=title or UNTITLED,
        workspace=glance.workspace,
        started_at=glance.started_at or updated_at,
        updated_at=updated_at,
        ending=glance.ending,
        parent=glance.parent,
        size=ref.size,
        copied_from=glance.copied_from,
        author=glance.author,
        repository=glance.repository,
    )


def source_of(found: Found) -> Source | None:
    with suppress(SegueError):  # `list` reports a damaged lineage, and reading must not depend on it
        if record := lineage.of_copy(*found.ref.key):
            return Source(record.source_tool, record.source_id)
    return None


def start_state(found: Found, reading: Reading) -> GitState | None:
    """What the start hook saw, unless the conversation itself names an earlier commit."""
    own, seen = reading.git_at_start, None
    with suppress(SegueError):
        seen = start_of(*found.ref.key)
    return GitState(*seen) if seen and not (own and own.commit and own.commit != seen[0]) else own


def placeholder(found: Found, error: SegueError) -> Overview:
    """How a conversation that cannot be read is listed."""
    ref, modified = found.ref, datetime.fromtimestamp(found.ref.modified, UTC)
    return Overview(ref.tool, ref.id, "(unreadable)", None, modified, modified, size=ref.size, unreadable=error.message)


def may_pass(error: SegueError) -> bool:
    """Whether reading may work another time though the conversation has not changed."""
    return isinstance(error.__cause__, OSError | sqlite3.OperationalError)


def messages(found: Found, reading: Reading) -> Iterator[Message]:
    with _guarded(found):
        message = None
        for message in found.tool.reader.read(found.ref, reading):
            yield unmark(message)
        if message is None and not reading.start:
            found.tool.reader.glance(found.ref)  # which tells an empty conversation from a file of something else
            if reading.skipped[DAMAGED] or reading.skipped[TORN]:
                raise ValueError("it is damaged, and no message in it is whole")


class Digest:
    """Stands for what was said and done, so that a new title or a tool's bookkeeping is no change."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def watch(self, stream: Iterable[Message]) -> Iterator[Message]:
        for message in stream:
            for part in message.parts:
                if not isinstance(part, Context) or part.is_output:
                    self._hash.update(msgspec.json.encode(part))
            yield message

    def value(self) -> str:
        return self._hash.hexdigest()


def digest_of(stream: Iterable[Message]) -> str:
    digest = Digest()
    deque(digest.watch(stream), maxlen=0)
    return digest.value()


@contextmanager
def _guarded(found: Found) -> Iterator[None]:
    subject = f"Cannot read the {found.tool.label} conversation {found.ref.id}"
    hint = f"It is in {found.ref.path}, which Segue has not changed."
    try:
        yield
    except (SegueError, StartOver):
        raise
    except RecursionError:
        raise SegueError("unreadable", f"{subject}: its nesting is past the limit of {MAX_NESTING}.", hint) from None
    except Exception as error:
        raise SegueError("unreadable", well_formed(f"{subject}: {cause(error).rstrip('.')}."), hint) from error
