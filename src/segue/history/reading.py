"""Read one conversation. Any error in a tool's reader is raised from here as `unreadable`."""

import hashlib
import os
import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice

import msgspec

from segue.conversation.marks import unmark
from segue.conversation.model import Context, Conversation, GitState, Message, Part
from segue.conversation.overview import UNTITLED, Overview, Source
from segue.conversation.private import withheld
from segue.conversation.redact import redact
from segue.conversation.secrets import Redactor
from segue.core.coerce import MAX_NESTING, well_formed
from segue.core.errors import SegueError, cause
from segue.core.jsonl import DAMAGED, TORN
from segue.core.times import file_time, plausible
from segue.history import lineage
from segue.history.start_commits import start_of
from segue.history.stores import Found, find_id_or_file
from segue.tools.reader import Reading, StartOver
from segue.tools.tool import base_name

TITLE_LENGTH = 100
REDACTED_TITLE_LENGTH = 1000  # how much of a long title is checked for secrets


def read(id: str, *, tool: str | None = None, raw: bool = False, last: int | None = None, at: int = 0) -> Conversation:
    """Read a conversation, with its secrets redacted unless `raw` is set.

    `at` starts at that message, counted from 0. `last` keeps only that many messages from the end. Branches that the
    user abandoned by rewinding are left out. `id` may also be the path of a conversation's file.
    """
    found = find_id_or_file(id, tool)
    return conversation_from(found, partial(messages, found), raw=raw, last=last, at=at)


def conversation_from(
    found: Found, stream: Callable[[Reading], Iterable[Message]], *, raw: bool, last: int | None, at: int
) -> Conversation:
    """Do what `read` does, for a conversation that has been looked up and whose messages come from `stream`."""
    if at < 0 or (last or 0) < 0:
        raise SegueError("usage", "A number of messages cannot be negative.", "Give 0 or more.")
    redactor = None if raw else Redactor(os.environ)
    about = overview(found, redactor)
    reading = Reading()
    from_start = islice(stream(reading), at, None)
    chosen = deque(from_start, maxlen=last)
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
    """Describe a conversation without reading all of it. Only the title is redacted."""
    ref = found.ref
    with _as_unreadable(found):
        glance = found.tool.reader.glance(ref)
    updated_at = plausible(glance.updated_at) or file_time(ref.modified)
    ending = glance.ending
    if ending:
        ending = ending._replace(resets_at=plausible(ending.resets_at))
    return Overview(
        tool=ref.tool,
        id=ref.id,
        title=_clean_title(glance.title, redactor),
        workspace=glance.workspace,
        started_at=plausible(glance.started_at) or updated_at,
        updated_at=updated_at,
        ending=ending,
        parent=glance.parent,
        size=ref.size,
        copied_from=glance.copied_from,
        author=glance.author,
        repository=glance.repository,
    )


def source_of(found: Found) -> Source | None:
    """Return the conversation that this conversation was copied from, if Segue copied it."""
    with suppress(SegueError):  # `list` reports a damaged lineage, and reading must not depend on it
        if record := lineage.of_copy(found.ref.tool, well_formed(found.ref.id)):
            return record.source
    return None


def start_state(found: Found, reading: Reading) -> GitState | None:
    """Return the state of git when a conversation began.

    The start hook's note is preferred, unless the conversation itself names another commit, which is then earlier.
    """
    recorded = reading.git_at_start
    try:
        noted = start_of(base_name(found.ref.tool), well_formed(found.ref.id))  # hooks know no profile
    except SegueError:
        return recorded
    if not noted:
        return recorded
    commit, branch, dirty = noted
    if recorded and recorded.commit and recorded.commit != commit:
        return recorded
    return GitState(commit=commit, branch=branch, dirty=dirty)


def placeholder(found: Found, error: SegueError) -> Overview:
    """Return the row that lists a conversation which cannot be read."""
    ref = found.ref
    modified = file_time(ref.modified)
    return Overview(
        tool=ref.tool,
        id=ref.id,
        title="(unreadable)",
        workspace=None,
        started_at=modified,
        updated_at=modified,
        size=ref.size,
        unreadable=error.message,
    )


def may_pass(error: SegueError) -> bool:
    """Say whether a reading error may be temporary, so that the same conversation is worth trying again."""
    return isinstance(error.__cause__, OSError | sqlite3.OperationalError)


def messages(found: Found, reading: Reading) -> Iterator[Message]:
    """Yield a conversation's messages, not redacted. `reading` collects the usage and what was skipped."""
    for message in stored_messages(found, reading):
        yield unmark(message)


def stored_messages(found: Found, reading: Reading) -> Iterator[Message]:
    """Yield the messages with Segue's marks still in them. Never show or save these, since a copy's rules are there."""
    with _as_unreadable(found):
        message = None
        for message in found.tool.reader.read(found.ref, reading):
            time = plausible(message.at)
            yield message if time is message.at else msgspec.structs.replace(message, at=time)
        if message is None and not reading.start:
            found.tool.reader.glance(found.ref)  # raises if the file is not a conversation, rather than merely empty
            if reading.skipped[DAMAGED] or reading.skipped[TORN]:
                raise ValueError("it is damaged, and no message in it is whole")


class Digest:
    """A hash of what was said and done. A new title or a tool's bookkeeping does not change the hash."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def watch(self, stream: Iterable[Message]) -> Iterator[Message]:
        """Yield the messages unchanged, adding each to the hash."""
        for message in stream:
            for part in message.parts:
                self.add(part)
            yield message

    def add(self, part: Part) -> None:
        """Add one part to the hash, unless the tool injected that part."""
        if not isinstance(part, Context) or part.is_output:
            self._hash.update(msgspec.json.encode(part))

    def value(self) -> str:
        """Return the hash of the messages so far, in hex."""
        return self._hash.hexdigest()


def digest_of(stream: Iterable[Message]) -> str:
    """Return the `Digest` of all the messages in a stream."""
    digest = Digest()
    for _ in digest.watch(stream):
        pass
    return digest.value()


def has_digest(found: Found, digest: str) -> bool:
    """Say whether a conversation still says what it said when `digest` was saved.

    Segue 0.1.0 read some records differently, so its digests are checked against that reading.
    """
    readings = (Reading(), Reading(legacy=True))
    return any(digest_of(messages(found, reading)) == digest for reading in readings)


def _clean_title(title: str, redactor: Redactor | None) -> str:
    """Make a title one short line. Private text is always removed, since copies and archives take this title."""
    title = withheld(title)[:REDACTED_TITLE_LENGTH]
    if redactor:
        title = redactor.text(title)  # before the cut below, which could leave half a secret
    title = " ".join(title.split())
    if len(title) > TITLE_LENGTH:
        title = title[: TITLE_LENGTH - 1] + "…"
    return title or UNTITLED


@contextmanager
def _as_unreadable(found: Found) -> Iterator[None]:
    """Turn whatever a reader raises into an `unreadable` error that names the conversation."""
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
