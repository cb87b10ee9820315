"""Read Goose's requests, from its `usage_ledger` table."""

from collections.abc import Iterator

from segue.core.coerce import as_int, as_number, as_text
from segue.core.sqlite import columns, read_only
from segue.core.times import parse_time
from segue.tools.goose.reader import model_of, session_row
from segue.tools.goose.store import rows
from segue.tools.meter import Bookmark, Meter, Refusal, Request, uncached
from segue.tools.store import Ref


class GooseMeter(Meter):
    """Reads Goose's requests. A conversation from before the ledger has only totals, which count as one request."""

    def read(self, ref: Ref, bookmark: Bookmark) -> Iterator[Request | Refusal]:
        """Yield every request."""
        with read_only(ref.path) as database:
            last_model = model_of(session_row(database, ref))
            has_ledger = bool(columns(database, "usage_ledger"))
            query = "SELECT * FROM usage_ledger WHERE session_id = ?"
            entries = list(rows(database, query, ref.id)) if has_ledger else []
        if not entries:
            yield from super().read(ref, bookmark)
        for entry in entries:
            cache_reads = as_int(entry.get("cache_read_tokens"))
            cache_writes = as_int(entry.get("cache_write_tokens"))
            yield Request(
                key=f"{ref.id} {entry.get('id')}",
                at=parse_time(entry.get("created_timestamp")),
                model=as_text(entry.get("model")) or last_model,
                input_tokens=uncached(as_int(entry.get("input_tokens")), cache_reads, cache_writes),
                output_tokens=as_int(entry.get("output_tokens")),
                cache_read_tokens=cache_reads,
                cache_write_tokens=cache_writes,
                recorded_cost=as_number(entry.get("cost")),
                is_aside=bool(entry.get("is_compaction")),
            )


METER = GooseMeter
