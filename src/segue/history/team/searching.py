"""Search the team index."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from segue.conversation.overview import Ending, Source
from segue.conversation.secrets import Redactor
from segue.history.filters import checked_filters, checked_limit, unwanted_terms
from segue.history.index.ranking import shown_score
from segue.history.index.shard import Passage
from segue.history.index.snippets import best_text, snippet
from segue.history.index.tokens import Term, parse
from segue.history.searching import Hit, Hits
from segue.history.team.connection import Connection, reading_snapshot
from segue.history.team.query import best_entries
from segue.history.team.schema import published_remote

PASSAGE = "SELECT field, numbers, texts FROM segue_passages WHERE entry = %s AND passage = %s"


def search_team(
    query: str,
    *,
    tool: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    branch: str | None = None,
    file: str | os.PathLike[str] | None = None,
    model: str | None = None,
    without: Sequence[str] = (),
    limit: int = 20,
) -> Hits:
    """Do what `search` does, in the team's shared index instead of this machine's conversations.

    `cwd` chooses the conversations from every clone of that folder's repository. `read` and `archive_restore` take
    a hit's id, and fetch only that entry.

    Raises `no_team_index` if none is set or published, and `service_unavailable` if its server cannot be reached.
    """
    end = checked_limit(limit)
    filters = checked_filters(tool=tool, cwd=cwd, since=since, until=until, branch=branch, file=file, model=model)
    terms = parse(query)
    unwanted = unwanted_terms(without)
    redactor = Redactor(os.environ)
    with reading_snapshot() as connection:
        published_remote(connection)
        rows = best_entries(connection, terms, unwanted, filters, end)
        hits = [_hit(connection, row, terms, redactor) for row in rows]
    return Hits(hits=hits, failures=[])


def _hit(connection: Connection, row: Any, terms: list[Term], redactor: Redactor) -> Hit:
    """Build a row's hit. Passages are fetched one at a time, since each may be a megabyte."""
    [stored] = connection.execute(PASSAGE, [row.number, row.passage])
    passage = Passage(field=stored.field, numbers=stored.numbers, texts=stored.texts)
    message_number, text = best_text(passage, terms)
    members = [Source(tool=tool, id=member_id) for tool, member_id in row.members]
    resets_at = row.resets_at and row.resets_at.astimezone(UTC)
    return Hit(
        tool=row.tool,
        id=row.id,
        title=redactor.text(row.title),
        workspace=row.workspace,
        score=shown_score(row.score),
        snippet=snippet(text, terms, redactor),
        field=passage.field,
        message=message_number,
        copies=[member for member in members if member != (row.tool, row.id)],
        updated_at=row.updated_at.astimezone(UTC),
        ending=Ending(kind=row.ending, resets_at=resets_at) if row.ending else None,
        parent=row.parent,
        size=row.size,
        copied_from=Source(tool=row.source_tool, id=row.source_id) if row.source_tool else None,
        author=row.author,
    )
