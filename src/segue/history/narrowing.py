"""Apply the filters that a catalog's own filter does not know: `until`, `branch`, `file`, `model` and `without`."""

from collections.abc import Callable, Sequence
from contextlib import closing

from segue.history.filters import Filters, unwanted_terms
from segue.history.index.catalog import Catalog, Row, RowFilter
from segue.history.stores import every_tool


def narrowed(
    keep: RowFilter, catalog: Catalog, filters: Filters, progress: Callable[[int, int], None] | None = None
) -> RowFilter:
    """Return a filter that also applies `until`, `branch`, `file` and `model` to the rows that pass `keep`.

    The last three must read a conversation once, so they come last. `progress(done, total)` follows that reading.
    """
    if filters.until is not None:
        keep = _before(filters.until.timestamp(), keep)
    if not (filters.branch or filters.file or filters.model):
        return keep
    from segue.history.facet_cache import FacetFilter  # here, so that other searches do not wait for the readers

    facet_filter = FacetFilter(catalog, filters, progress)

    def keep_matching(rows: list[Row]) -> list[Row]:
        rows = keep(rows)
        matching = facet_filter.matching([row.key for row in rows])
        return [row for row in rows if row.key in matching]

    return keep_matching


def without_words(keep: RowFilter, words: Sequence[str], progress: Callable[[int, int], None] | None) -> RowFilter:
    """Narrow the filter `keep` to the conversations that have none of the words. This waits for the search index."""
    unwanted = unwanted_terms(words)
    if not unwanted:
        return keep
    from segue.history.index.fulltext import FullText
    from segue.history.index.ranking import keys_with_any

    with closing(FullText(Catalog(every_tool()))) as index:
        index.refresh(progress)
        excluded = keys_with_any(index, unwanted)
    return lambda rows: keep([row for row in rows if row.key not in excluded])


def _before(end: float, keep: RowFilter) -> RowFilter:
    return lambda rows: [row for row in keep(rows) if row.updated_at < end]
