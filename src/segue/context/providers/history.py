"""Evidence from this repository's earlier conversations, local and archived."""

import json
import os
import sqlite3
from collections.abc import Iterator
from functools import cache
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
    def search(self, connection: Connection, request: Request) -> Retrieved:
        """An excerpt a conversation, so that no long one crowds out the rest."""
        searcher = Searcher(catalog := Catalog(every_tool()))
        try:
            searcher.index.refresh(None)
            hits = searcher.hits(request.query, list(_rows(catalog, request)), MAX_EXCERPTS + 1)
        except (SegueError, sqlite3.Error):
            hint = "Run segue index to see why."
            raise SegueError("context_unavailable", "The conversations cannot be searched.", hint) from None
        finally:
            searcher.index.close()
        excerpts = [_excerpt(catalog.found[key], hit, request.query) for key, hit in hits.items()]
        return Retrieved(excerpts, is_partial=bool(catalog.failures))


def _rows(catalog: Catalog, request: Request) -> Iterator[Row]:
    """Of any folder or worktree of the repository. Those who ask have named the work item, and know what they said."""
    origin, main = repository_of(request.workcopy.root), workspace_key(str(request.workcopy.main))

    @cache
    def is_here(workspace: str) -> bool:
        return os.path.isabs(workspace) and workspace_key(str(WorkCopy.at(workspace_key(workspace)).main)) == main

    for row in catalog.rows.values():
        ref = catalog.found[row.key].ref
        is_own = request.own & {f"{ref.tool}:{ref.id}", f"{ref.tool}:{row.parent}"}
        if not is_own and ((origin and row.repository == origin) or is_here(row.workspace or "")):
            yield row


def _excerpt(found: Found, hit: Hit, query: str) -> Excerpt:
    """The message that matched, and what was said next."""
    citation = f"{hit.title}, {hit.updated_at:%Y-%m-%d} ({hit.tool} conversation {hit.id}, message {hit.message})"
    redactor = Redactor(os.environ)
    try:
        stretch = islice(reading.messages(found, Reading()), hit.message, hit.message + 1 + FOLLOWING)
        first, *rest = (redact_message(each, redactor) for each in stretch)
    except (SegueError, ValueError):  # it has changed since it was indexed
        return Excerpt(citation, hit.snippet)
    whole = "\n".join(_texts(first))
    start = max(first_match(whole, parse(query)) - BEFORE, 0)
    speaker = "tool output" if hit.field == "output" else first.role
    said = (f"{each.role}: {part.text}" for each in rest for part in each.parts if isinstance(part, Text))
    return Excerpt(citation, "\n".join([f"{speaker}: {'…' * bool(start)}{whole[start:]}", *said]))


def _texts(message: Message) -> Iterator[str]:
    for part in message.parts:
        if isinstance(part, ToolResult):
            yield part.output
        elif isinstance(part, ToolCall):
            yield f"{part.name} {json.dumps(part.input, ensure_ascii=False)}"
        elif not (isinstance(part, Image) or (isinstance(part, Context) and not part.is_output)):
            yield part.text
