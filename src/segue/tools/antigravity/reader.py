import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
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
HISTORY = 4 << 20  # bytes searched at the end of the log of prompts


class AntigravityReader(Reader):
    def glance(self, ref: Ref) -> Glance:
        folder = folder_of(ref)
        summary = summaries(folder, ref.id).get(ref.id, {})
        with _opened(ref) as source:
            header = source.header()
            opening = list(islice(source.first(), OPENING))
            if not opening and not (isinstance(source, Database) and source.is_empty):
                raise ValueError("none of its steps can be read")
            words = (step.text for kind in ("prompt", "reply") for step in opening if step.kind == kind)
            urls = [*as_list(jsonl.loads(as_text(summary.get("workspace_uris")))), header.workspace_url]
            latest = next((step.at for step in islice(source.last(), OPENING) if step.at), None)
            return Glance(
                title=as_text(summary.get("title")) or header.title or next(filter(None, words), ""),
                workspace=next(filter(None, map(from_file_url, map(as_text, urls))), None) or _launched_in(folder, ref),
                started_at=header.started_at or next((step.at for step in opening if step.at), None),
                updated_at=parse_time(summary.get("last_modified_time")) or latest,
                ending=steps.ending(source.last()),
                parent=as_text(summary.get("parent_conversation_id")) or header.parent or None,
            )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        with _opened(ref) as source:
            if branch := source.header().branch:
                reading.git_at_start = GitState(branch=branch)
            yield from steps.messages(source.steps(reading.skipped), reading)


@contextmanager
def _opened(ref: Ref) -> Iterator[Database | Transcript]:
    """The database, which is what Antigravity resumes from. The transcript stands in if that is damaged or empty."""
    if is_encrypted(ref):
        raise ValueError("it is encrypted, and Antigravity left no transcript of it")
    transcript = Transcript.best(folder_of(ref), ref.id)
    if not ref.path.endswith(".db"):
        yield transcript or Transcript(ref.path)
        return
    with ExitStack() as stack:
        source: Database | Transcript
        try:
            database = Database(stack.enter_context(read_only(ref.path)), transcript)
            source = transcript if transcript and database.is_empty else database
        except sqlite3.Error:
            if not transcript:
                raise
            source = transcript
        yield source


def _launched_in(folder: Path, ref: Ref) -> str | None:
    """The workspace as the CLI's log of prompts has it, or its note of each workspace's last conversation."""
    with suppress(OSError):
        log = jsonl.last_bytes(str(folder / "history.jsonl"), HISTORY)
        for prompt in jsonl.last_with(log, ref.id.encode(errors="replace"), jsonl.OBJECTS):
            if prompt.get("conversationId") == ref.id and (workspace := as_text(prompt.get("workspace"))):
                return workspace
    with suppress(OSError):
        last = as_dict(jsonl.loads((folder / "cache/last_conversations.json").read_bytes()))
        return next((workspace for workspace, conversation_id in last.items() if conversation_id == ref.id), None)
    return None


READER = AntigravityReader
