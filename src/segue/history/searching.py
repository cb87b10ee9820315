"""Search what was said, done and printed, in every store at once."""

import os
import sqlite3
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from segue.conversation.overview import Ending, Source
from segue.conversation.secrets import Redactor
from segue.history.index import database
from segue.history.index.catalog import Catalog, Row
from segue.history.index.fulltext import FullText, Progress
from segue.history.index.ranking import Match, rank
from segue.history.index.snippets import best_text, snippet
from segue.history.index.tokens import Term, parse
from segue.history.listing import checked_limit
from segue.history.stores import Failure, every_tool
from segue.tools.registry import tool_named


class Hit(NamedTuple):
    """`field` is title, conversation or output. `message` is where, for `read(at=...)`.

    `copies` are the others that this hit stands for: its source, and any copies of either.
    """

    tool: str
    id: str
    title: str
    workspace: str | None
    score: float
    snippet: str
    field: str
    message: int
    copies: list[Source]
    updated_at: datetime
    ending: Ending | None
    parent: str | None
    size: int
    copied_from: Source | None
    author: str | None


class Hits(NamedTuple):
    hits: list[Hit]
    failures: list[Failure]


def search(
    query: str,
    *,
    tool: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    since: str | datetime | None = None,
    limit: int = 20,
    progress: Progress | None = None,
) -> Hits:
    """The conversations that have all the words, "phrases" and prefix* of `query`, best first.

    The index is brought up to date first, and `progress(done, total)` is told how that goes.
    """
    end = checked_limit(limit)
    name = tool_named(tool).name if tool is not None else None
    searcher = Searcher(Catalog(every_tool()))
    rows = searcher.select(name, cwd, since)
    try:
        searcher.index.refresh(progress)
        return Hits(
            list(searcher.hits(query, rows, end).values()), searcher.catalog.failures + searcher.index.failures()
        )
    finally:
        searcher.index.close()


class Searcher:
    """Answers any number of queries from one look at the stores."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.index = FullText(catalog)
        self._redactor = Redactor(os.environ)

    def select(self, tool: str | None, cwd: str | os.PathLike[str] | None, since: str | datetime | None) -> list[Row]:
        found = self.catalog.found
        return [row for row in self.catalog.select(cwd, since) if tool is None or found[row.key].ref.tool == tool]

    def hits(self, query: str, rows: list[Row], limit: int | None) -> dict[bytes, Hit]:
        """By the catalog's keys. A passage that is missing may just have been replaced by another command."""
        for mend in (self.index.open, lambda: self.index.refresh(None, rebuild=True)):
            try:
                return self._hits(parse(query), rows, limit)
            except sqlite3.Error as error:
                if not database.is_damage(error):
                    raise
            with suppress(sqlite3.Error):
                mend()
        return self._hits(parse(query), rows, limit)

    def _hits(self, terms: list[Term], rows: list[Row], limit: int | None) -> dict[bytes, Hit]:
        matches = rank(self.index, terms)
        families: dict[tuple[str, str], list[Row]] = {}
        for row in sorted((row for row in rows if row.key in matches), key=lambda row: -row.updated_at):
            families.setdefault(self._root(self.catalog.found[row.key].ref.key), []).append(row)
        scores = {root: max(matches[row.key].score for row in family) for root, family in families.items()}
        best = sorted(scores, key=scores.__getitem__, reverse=True)[:limit]
        relatives = self._relatives()
        hits = {}
        for root in best:
            row = max(families[root], key=self._freshness)
            match = matches[row.key]._replace(score=scores[root])
            hits[row.key] = self._hit(row, match, terms, relatives.get(root, []))
        return hits

    def _hit(self, row: Row, match: Match, terms: list[Term], family: list[Source]) -> Hit:
        about = self.catalog.overview(row)
        passage = self.index.slots[row.key].shard.passage(match.passage)
        number, text = best_text(passage, terms)
        return Hit(
            score=float(f"{match.score:.2g}"),
            snippet=snippet(text, terms, self._redactor),
            field=passage.field,
            message=number,
            copies=[each for each in family if each != (about.tool, about.id)],
            **{name: getattr(about, name) for name in Hit._fields if name in about._fields},
        )

    def _freshness(self, row: Row) -> float:
        """The one that went on longest stands for its family. A copy's times may run a moment past its source's."""
        return row.updated_at - 5 * (self.catalog.found[row.key].ref.key in self.catalog.sources)

    def _root(self, name: tuple[str, str]) -> tuple[str, str]:
        seen = set()
        while name in self.catalog.sources and name not in seen:
            seen.add(name)
            name = self.catalog.sources[name]
        return name

    def _relatives(self) -> dict[tuple[str, str], list[Source]]:
        """By root, the members of each family that are still in a store."""
        related = {*self.catalog.sources, *self.catalog.sources.values()}
        relatives: dict[tuple[str, str], list[Source]] = {}
        for _, ref in self.catalog.found.values() if related else ():
            if ref.key in related:
                relatives.setdefault(self._root(ref.key), []).append(Source(*ref.key))
        return relatives
