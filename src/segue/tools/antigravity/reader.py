"""Read an Antigravity conversation from its database, or else from its transcript."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from itertools import islice
from pathlib import Path

from segue.conversation.model import GitState, Message
from segue.core import jsonl
from segue.core.coerce import as_dict, as_list, as_text
from segue.core.sqlite import read_only
from segue.core.times import parse_time
from segue.tools.antigravity import steps
from segue.tools.antigravity.database import Database
from segue.tools.antigravity.store import folder_of, is_encrypted, summaries
from segue.tools.antigravity.transcript import Transcript
from segue.tools.antigravity.urls import from_file_url
from segue.tools.reader import Glance, Reader, Reading
from segue.tools.store import Ref

OPENING = 50  # steps within which a conversation has its first words
HISTORY = 4 * 1024 * 1024  # bytes searched at the end of the log of prompts


class AntigravityReader(Reader):
    """Reads the conversations of Antigravity's CLI, desktop application and IDE."""

    def glance(self, ref: Ref) -> Glance:
        """Return the conversation's title, folder, times and ending, from whichever record has each."""
        folder = folder_of(ref)
        summary = summaries(folder, ref.id).get(ref.id, {})
        with _opened(ref) as source:
            header = source.header()
            opening = list(islice(source.first(), OPENING))
            is_empty = isinstance(source, Database) and source.is_empty
            if not opening and not is_empty:
                raise ValueError("none of its steps can be read")
            latest = _first_time(islice(source.last(), OPENING))
            return Glance(
                title=as_text(summary.get("title")) or header.title or _first_words(opening),
                workspace=_workspace(summary, header) or _launched_in(folder, ref),
                started_at=header.started_at or _first_time(opening),
                updated_at=parse_time(summary.get("last_modified_time")) or latest,
                ending=steps.ending(source.last()),
                parent=as_text(summary.get("parent_conversation_id")) or header.parent or None,
            )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the conversation's messages, oldest first."""
        with _opened(ref) as source:
            branch = source.header().branch
            if branch:
                reading.git_at_start = GitState(branch=branch)
            yield from steps.messages(source.steps(reading.skipped), reading)


@contextmanager
def _opened(ref: Ref) -> Iterator[Database | Transcript]:
    """Yield the database, which is what Antigravity resumes from. Use the transcript if that is damaged or empty."""
    if is_encrypted(ref):
        raise ValueError("it is encrypted, and Antigravity left no transcript of it")
    transcript = Transcript.best(folder_of(ref), ref.id)
    if not ref.path.endswith(".db"):
        yield transcript or Transcript(ref.path)
        return
    with ExitStack() as stack:
        source: Database | Transcript
        try:
            connection = stack.enter_context(read_only(ref.path))
            database = Database(connection, transcript)
            source = transcript if transcript and database.is_empty else database
        except sqlite3.Error:
            if not transcript:
                raise
            source = transcript
        yield source


def _first_words(opening: list[steps.Step]) -> str:
    """Return the text of the first prompt, or else of the first reply."""
    for kind in ("prompt", "reply"):
        for step in opening:
            if step.kind == kind and step.text:
                return step.text
    return ""


def _first_time(candidates: Iterable[steps.Step]) -> datetime | None:
    return next((step.at for step in candidates if step.at), None)


def _workspace(summary: dict[str, object], header: steps.Header) -> str | None:
    """Return the first local folder that the program's list or the database names."""
    listed_urls = as_list(jsonl.loads(as_text(summary.get("workspace_uris"))))
    for url in [*listed_urls, header.workspace_url]:
        path = from_file_url(as_text(url))
        if path:
            return path
    return None


def _launched_in(folder: Path, ref: Ref) -> str | None:
    """Find the workspace in the CLI's log of prompts, or else in its note of each workspace's last conversation."""
    with suppress(OSError):
        log = jsonl.last_bytes(str(folder / "history.jsonl"), HISTORY)
        for prompt in jsonl.last_with(log, ref.id.encode(errors="replace"), jsonl.OBJECTS):
            workspace = as_text(prompt.get("workspace"))
            if workspace and prompt.get("conversationId") == ref.id:
                return workspace
    with suppress(OSError):
        note = (folder / "cache/last_conversations.json").read_bytes()
        for workspace, conversation_id in as_dict(jsonl.loads(note)).items():
            if conversation_id == ref.id:
                return workspace
    return None


READER = AntigravityReader
