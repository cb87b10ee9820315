"""Apply the filters that a catalog's own filter does not know: `until`, `branch`, `file` and `model`."""

from collections.abc import Callable

from segue.history.filters import Filters
from segue.history.index.catalog import Catalog, Row, RowFilter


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


def _before(end: float, keep: RowFilter) -> RowFilter:
    return lambda rows: [row for row in keep(rows) if row.updated_at < end]
