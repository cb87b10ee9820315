"""Read OpenCode's requests, from the token counts on its message rows."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_number, as_text
from segue.core.times import parse_time
from segue.tools.meter import Bookmark, Meter, Request
from segue.tools.opencode.session import opened
from segue.tools.store import Ref


class OpenCodeMeter(Meter):
    """Reads OpenCode's requests. Rows change in place, so a changed conversation is read from its start."""

    def read(self, ref: Ref, bookmark: Bookmark) -> Iterator[Request]:
        """Yield the request of every row that has token counts, including rows that an undo took back."""
        with opened(ref, Counter()) as session:
            session_created = as_int(session.info.get("time_created"))
            query = f"SELECT CAST(data AS BLOB) FROM {session.message_table} WHERE session_id = ?"
            for (stored,) in session.database.execute(query, (ref.id,)):
                message = as_dict(jsonl.loads(stored or b""))
                if message.get("tokens"):
                    yield _request(message, session_created)


def _request(message: dict[str, Any], session_created: int) -> Request:
    tokens = as_dict(message.get("tokens"))
    cache = as_dict(tokens.get("cache"))
    times = as_dict(message.get("time"))
    created = as_int(times.get("created"))
    model = as_text(message.get("modelID") or as_dict(message.get("model")).get("id"))
    return Request(
        # A fork gives its copies of the rows new ids, but keeps their times and counts.
        key=f"{created} {times.get('completed')} {model} {tokens.get('input')} {tokens.get('output')}",
        at=parse_time(created),
        model=model,
        input_tokens=as_int(tokens.get("input")),
        output_tokens=as_int(tokens.get("output")) + as_int(tokens.get("reasoning")),
        cache_read_tokens=as_int(cache.get("read")),
        cache_write_tokens=as_int(cache.get("write")),
        recorded_cost=as_number(message.get("cost")),
        is_inherited=created < session_created,
    )


METER = OpenCodeMeter
