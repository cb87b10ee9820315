"""Evidence from this repository's earlier conversations, local and archived."""

import json
import os
import sqlite3
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice

from segue.context.connections import Connection
from segue.context.packets import MAX_EXCERPTS, Excerpt, Retrieved
from segue.context.providers import Provider, Request
from segue.conversation.model import Context, Image, Message, Text, ToolCall, ToolResult
from segue.conversation.redact import redact_message
from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError
from segue.core.git import repository_of
from segue.core.paths import workspace_key
from segue.core.workcopy import WorkCopy
from segue.history import reading
from segue.history.index.catalog import Catalog, Row
from segue.history.index.snippets import first_match
from segue.history.index.tokens import parse
from segue.history.searching import Hit, Searcher
from segue.history.stores import Found, every_tool
from segue.tools.reader import Reading

BEFORE = 400  # characters ahead of the match
FOLLOWING = 12  # messages after it, in which the answer to a question may be


class Source(Provider):
    """Searches the conversations on this machine. It needs no account."""

    def search(self, connection: Connection, request: Request) -> Retrieved:
        """Return one excerpt for each matching conversation, so that a long conversation cannot crowd out the rest."""
        catalog = Catalog(every_tool())
        searcher = Searcher(catalog)
        try:
            searcher.index.refresh(None)
            keep = partial(_rows, catalog, request)
            hits = searcher.hits(request.query, keep, MAX_EXCERPTS + 1)  # one extra shows whether there are more
        except (SegueError, sqlite3.Error):
            hint = "Run segue index to see why."
            raise SegueError("context_unavailable", "The conversations cannot be searched.", hint) from None
        finally:
            searcher.index.close()
        excerpts = [_excerpt(catalog.found[key], hit, request.query) for key, hit in hits.items()]
        return Retrieved(excerpts=excerpts, is_partial=bool(catalog.failures))


def _rows(catalog: Catalog, request: Request, rows: list[Row]) -> list[Row]:
    """Keep the conversations from any folder or worktree of the repository.

    The asking conversations and their subagents are left out: they name the work item, but have nothing new to say.
    """
    origin = repository_of(request.workcopy.root)
    main_folder = workspace_key(str(request.workcopy.main))

    @cache
    def is_in_repository(workspace: str) -> bool:
        if not os.path.isabs(workspace):
            return False
        workcopy = WorkCopy.at(workspace_key(workspace))
        return workspace_key(str(workcopy.main)) == main_folder

    kept = []
    for row in rows:
        ref = catalog.found[row.key].ref
        if f"{ref.tool}:{ref.id}" in request.askers or f"{ref.tool}:{row.parent}" in request.askers:
            continue
        has_same_origin = bool(origin) and row.repository == origin
        if has_same_origin or is_in_repository(row.workspace or ""):
            kept.append(row)
    return kept


def _excerpt(found: Found, hit: Hit, query: str) -> Excerpt:
    """Return the message that matched, and what was said next."""
    citation = f"{hit.title}, {hit.updated_at:%Y-%m-%d} ({hit.tool} conversation {hit.id}, message {hit.message})"
    redactor = Redactor(os.environ)
    try:
        messages = islice(reading.messages(found, Reading()), hit.message, hit.message + 1 + FOLLOWING)
        matched, *following = [redact_message(message, redactor) for message in messages]
    except (SegueError, ValueError):  # the conversation has changed since it was indexed
        return Excerpt(citation=citation, text=hit.snippet)

    matched_text = "\n".join(_texts(matched))
    start = max(first_match(matched_text, parse(query)) - BEFORE, 0)
    ellipsis = "…" if start else ""
    speaker = "tool output" if hit.field == "output" else matched.role
    lines = [f"{speaker}: {ellipsis}{matched_text[start:]}"]
    for message in following:
        for part in message.parts:
            if isinstance(part, Text):
                lines.append(f"{message.role}: {part.text}")
    return Excerpt(citation=citation, text="\n".join(lines))


def _texts(message: Message) -> Iterator[str]:
    """Yield the text of each part of a message, except images and the context that a tool injected."""
    for part in message.parts:
        if isinstance(part, ToolResult):
            yield part.output
        elif isinstance(part, ToolCall):
            yield f"{part.name} {json.dumps(part.input, ensure_ascii=False)}"
        elif isinstance(part, Context):
            if part.is_output:
                yield part.text
        elif not isinstance(part, Image):
            yield part.text
