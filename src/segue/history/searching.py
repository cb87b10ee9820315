"""Search what was said, done and printed, in every store at once."""

import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from segue.conversation.overview import Ending, Source
from segue.conversation.secrets import Redactor
from segue.history.filters import checked_filters, checked_limit, unwanted_terms
from segue.history.index import database
from segue.history.index.catalog import GROWTH, Catalog, Row, RowFilter, newest_first
from segue.history.index.fulltext import FullText, Progress
from segue.history.index.ranking import Match, keys_with_any, rank, shown_score
from segue.history.index.snippets import best_text, snippet
from segue.history.index.tokens import Term, parse
from segue.history.lineage import COPY_CLOCK_LEAD
from segue.history.narrowing import narrowed
from segue.history.stores import Failure, every_tool

_Key = tuple[str, str]  # a conversation's tool and id


class Hit(NamedTuple):
    """A conversation that matches a query.

    `field` says where the best match is: title, conversation or output. `message` is the number of the matching
    message, for `read(at=...)`. A conversation and its copies give one hit, and `copies` names the others.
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


class Correction(NamedTuple):
    """A query whose misspelled words were replaced by the nearest words in the index, and that query's hits."""

    query: str
    hits: list[Hit]


class _HitsAndFailures(NamedTuple):
    hits: list[Hit]
    failures: list[Failure]


class Hits(_HitsAndFailures):
    """The hits, best first, and the stores or conversations that could not be searched.

    `indexing` is true if the index was still being built, so that the scores and the order are provisional.
    `corrected` is set if there are no hits, but the query has hits once its spelling is corrected.
    Neither is a member of the tuple, so that `hits, failures = search(...)` works.
    """

    indexing: bool = False
    corrected: Correction | None = None


def search(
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
    wait: bool = False,
    quick: bool = False,
    progress: Progress | None = None,
) -> Hits:
    """Find the conversations that contain every word, "phrase" and prefix* in `query`, best first.

    The filters, from `tool` to `without`, and `limit` work as in `list_conversations`.

    If much is still to be indexed, only the conversations that may match are indexed before the answer. A background
    process does the rest, and the answer has `indexing` set. With `quick`, such an answer comes as soon as the newest
    conversations give `limit` hits. With `wait`, the whole index is finished first.
    `progress(done, total)` is called while a search waits for the index.
    """
    end = checked_limit(limit)
    filters = checked_filters(tool=tool, cwd=cwd, since=since, until=until, branch=branch, file=file, model=model)
    searcher = Searcher(Catalog(every_tool()), unwanted=unwanted_terms(without))
    keep = narrowed(searcher.row_filter(filters.tool, cwd, filters.since), searcher.catalog, filters, progress)
    with closing(searcher.index) as index:
        if not index.opens_up_to_date():
            if end and not wait:
                answer = _answer_first(searcher, query, keep, end, quick)
                if answer:
                    return answer
            index.recover(rebuild=False, progress=progress)
        hits = searcher.hits(query, keep, end)
        failures = dict.fromkeys(searcher.catalog.failures + index.failures())  # a filter may have met the same fault
        answer = Hits(hits=list(hits.values()), failures=list(failures))
        if not hits:
            answer.corrected = _correction(searcher, query, keep, end)
        return answer


def _correction(searcher: "Searcher", query: str, keep: RowFilter, limit: int | None) -> Correction | None:
    """Search again with the misspelled words corrected. Returns None if that gives no hits either."""
    from segue.history.correcting import Corrector

    corrector = Corrector(searcher.index)
    with suppress(sqlite3.Error):  # a busy or damaged index, and a correction is not worth a wait
        if corrected := corrector.corrected(query):
            terms = parse(corrected)
            hits = searcher.hits_as_indexed(terms, lambda rows: corrector.showing_the_corrections(keep(rows)), limit)
            if hits:
                return Correction(query=corrected, hits=list(hits.values()))
    return None


def _answer_first(searcher: "Searcher", query: str, keep: RowFilter, limit: int, quick: bool) -> Hits | None:
    """Answer without the whole index, and start the background indexer. None means that the search must wait."""
    from segue.history.index import background

    if not background.can_write():
        return None
    hits, failures = provisional_hits(searcher.catalog, query, keep, limit, quick, unwanted=searcher.unwanted)
    if not hits:
        return None
    try:
        background.start()  # only now, so that it takes no time from the answer
    except OSError:
        return None
    answer = Hits(hits=list(hits.values()), failures=searcher.catalog.failures + failures)
    answer.indexing = True
    return answer


def provisional_hits(
    catalog: Catalog,
    query: str,
    keep: RowFilter,
    limit: int,
    quick: bool,
    step: Callable[[], object] = lambda: None,
    unwanted: Sequence[Term] = (),
) -> tuple[dict[bytes, Hit], list[Failure]]:
    """Search an index that is far behind, by scanning the stores and indexing only the candidates, newest first.

    Every hit is a true match, but no hits prove nothing: the caller must then wait for the whole index. There are also
    no hits if the backlog is small, if a scan cannot judge the query, or if there are too many candidates.
    `step` is called after each piece of work, and may raise an exception to stop the search.
    """
    from segue.history.index import provisional, raw_scan

    terms = parse(query)
    hits: dict[bytes, Hit] = {}
    with closing(provisional.ProvisionalIndex(catalog)) as index:
        if not (raw_scan.scannable_words(terms) and index.is_far_behind):
            return hits, []
        searcher = Searcher(catalog, index, unwanted)
        has_accents = not query.isascii()  # a quick scan for `café` would find only `cafe`
        candidates = index.candidates(terms, keep, thorough=has_accents or not quick, step=step)
        batches = index.growing_batches(candidates, limit) if quick else index.one_batch(candidates)
        with suppress(sqlite3.Error):  # a damaged shard, which the wait for the whole index repairs
            for batch in batches:
                index.add(batch, step)
                hits = searcher.hits_as_indexed(terms, keep, limit)
                has_taken_long = index.added_bytes >= provisional.QUICK_BYTES
                if len(hits) == limit or (hits and has_taken_long):
                    break
        return hits, index.failures()


class Searcher:
    """Answers any number of queries after one scan of the stores.

    A conversation and all the copies made from it are a family, which is named by its root: the first original.
    A conversation that has any of the `unwanted` terms is never a hit.
    """

    def __init__(self, catalog: Catalog, index: FullText | None = None, unwanted: Sequence[Term] = ()) -> None:
        self.unwanted = unwanted
        self.catalog = catalog
        self.index = index or FullText(catalog)
        self._redactor = Redactor(os.environ)

    def row_filter(
        self, tool: str | None, cwd: str | os.PathLike[str] | None, since: str | datetime | None
    ) -> RowFilter:
        """Return the function that applies a search's filters. An archived conversation counts under its own tool."""
        keep_in_place_and_time = self.catalog.row_filter(cwd, since)
        found = self.catalog.found

        def keep(rows: list[Row]) -> list[Row]:
            rows = keep_in_place_and_time(rows)
            return [row for row in rows if tool is None or found[row.key].ref.tool == tool]

        return keep

    def hits(self, query: str, keep: RowFilter, limit: int | None) -> dict[bytes, Hit]:
        """Search among the rows that pass `keep`, and return the hits by their keys in the catalog, best first.

        If the index is busy or seems damaged, another command may be changing it, so this waits for that command
        and tries again. If the index is still damaged, it is rebuilt.
        """
        terms = parse(query)
        for rebuild in (False, True):
            try:
                with self.index.unchanging():
                    return self.hits_as_indexed(terms, keep, limit)
            except sqlite3.Error as error:
                is_damaged = database.is_damage(error)
                if not is_damaged and not database.is_busy(error):
                    raise
            self.index.recover(rebuild=rebuild and is_damaged)
        return self.hits_as_indexed(terms, keep, limit)

    def hits_as_indexed(self, terms: list[Term], keep: RowFilter, limit: int | None) -> dict[bytes, Hit]:
        """Return one hit for each family: the member that has the match in full, with the family's best score."""
        matches = rank(self.index, terms)
        for key in keys_with_any(self.index, self.unwanted):
            matches.pop(key, None)
        matching_rows = newest_first(self._contenders(matches, keep, limit))  # so that the newer wins a tie

        families: dict[_Key, list[Row]] = {}
        for row in matching_rows:
            root = self._root(self.catalog.found[row.key].ref.key)
            families.setdefault(root, []).append(row)
        scores = {}
        for root, family in families.items():
            scores[root] = max(matches[row.key].score for row in family)
        best_roots = sorted(scores, key=lambda root: scores[root], reverse=True)[:limit]

        members = self._members_by_root()
        hits = {}
        for root in best_roots:
            row = max(self._not_inherited(families[root]), key=self._freshness)
            match = matches[row.key]._replace(score=scores[root])
            hits[row.key] = self._hit(row, match, terms, members.get(root, []))
        return hits

    def _contenders(self, matches: dict[bytes, Match], keep: RowFilter, limit: int | None) -> list[Row]:
        """Return the matching rows that pass `keep` and could be among the first `limit` hits.

        A common word matches most conversations, and loading all their rows would take longer than the query.
        """
        in_families = [key for key in self._related_keys if key in matches]
        best_first = sorted(matches.keys() - in_families, key=lambda key: matches[key].score, reverse=True)
        to_load = 2 * limit if limit else len(best_first)
        while True:
            rows = keep(self.catalog.rows_of(best_first[:to_load]))
            if not limit or to_load >= len(best_first):
                break
            best_score_left = matches[best_first[to_load]].score
            if len(rows) >= limit and matches[rows[limit - 1].key].score > best_score_left:
                break
            to_load *= GROWTH
        return rows + keep(self.catalog.rows_of(in_families))

    @cached_property
    def _related_keys(self) -> list[bytes]:
        """The keys of the conversations that are copies, or have been copied."""
        return self.catalog.keys_of({*self.catalog.sources, *self.catalog.sources.values()})

    def _hit(self, row: Row, match: Match, terms: list[Term], family: list[Source]) -> Hit:
        about = self.catalog.overview(row)
        passage = match.shard.passage(match.passage)
        message_number, text = best_text(passage, terms)
        return Hit(
            tool=about.tool,
            id=about.id,
            title=about.title,
            workspace=about.workspace,
            score=shown_score(match.score),
            snippet=snippet(text, terms, self._redactor),
            field=passage.field,
            message=message_number,
            copies=[member for member in family if member != (about.tool, about.id)],
            updated_at=about.updated_at,
            ending=about.ending,
            parent=about.parent,
            size=about.size,
            copied_from=about.copied_from,
            author=about.author,
        )

    def _freshness(self, row: Row) -> float:
        """Return when a conversation was last used, adjusted so that an untouched copy does not beat its source."""
        is_copy = self.catalog.found[row.key].ref.key in self.catalog.sources
        return row.updated_at - COPY_CLOCK_LEAD if is_copy else row.updated_at

    def _not_inherited(self, matching_rows: list[Row]) -> list[Row]:
        """Leave out the copies of members that match too, since a copy may have only a shortened form of the match."""
        keys = [self.catalog.found[row.key].ref.key for row in matching_rows]
        rows = [
            row for row, key in zip(matching_rows, keys, strict=True) if set(self._sources_of(key)).isdisjoint(keys)
        ]
        return rows or matching_rows

    def _sources_of(self, key: _Key) -> list[_Key]:
        """Follow a chain of copies back, and return each source up to the first original."""
        chain = [key]
        while (source := self.catalog.sources.get(chain[-1])) and source not in chain:
            chain.append(source)
        return chain[1:]

    def _root(self, key: _Key) -> _Key:
        """Return the first original of a chain of copies."""
        sources = self._sources_of(key)
        return sources[-1] if sources else key

    def _members_by_root(self) -> dict[_Key, list[Source]]:
        """Return the members of each family that are still in a store. Conversations never copied are left out."""
        members: dict[_Key, list[Source]] = {}
        for key in self._related_keys:
            ref = self.catalog.found[key].ref
            members.setdefault(self._root(ref.key), []).append(Source(tool=ref.tool, id=ref.id))
        return members
