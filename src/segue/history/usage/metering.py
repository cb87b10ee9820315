"""Read changed files with their tools' meters, and store the priced requests in the cache."""

import json
import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import asdict
from datetime import datetime
from typing import NamedTuple

from segue.core.coerce import well_formed
from segue.core.errors import cause
from segue.history.stores import Failure, Found
from segue.history.usage.prices import PriceList, Rates, Tier
from segue.tools.meter import Bookmark, Refusal, Request
from segue.tools.reader import Glance

UNKNOWN_MODEL = "unknown"
MAX_MODEL_LENGTH = 100
MAX_TOKENS = 10**12  # a larger count is damage, and sums of such counts would overflow

# One reply may have several records. The record with the most output is the final record.
SAVE_REQUEST = """
    INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)
    ON CONFLICT DO UPDATE SET
        input_tokens = excluded.input_tokens,
        output_tokens = excluded.output_tokens,
        cache_read_tokens = excluded.cache_read_tokens,
        cache_write_tokens = excluded.cache_write_tokens,
        cost = excluded.cost
    WHERE excluded.output_tokens >= output_tokens AND excluded.is_aside <= is_aside
"""
SAVE_FILE = """
    INSERT OR REPLACE INTO files VALUES ((SELECT file FROM files WHERE key = :key), :key, :stamp, :bookmark, :tool,
        :conversation, :parent, :workspace, :started_at, :limit_at, :limit_resets_at)
"""
# Forks and replays repeat a request in other files. It is counted in the file that most likely made the request.
COUNT_ONCE = """
    UPDATE requests SET is_counted = file = (
        SELECT file FROM requests AS copies JOIN files USING (file) WHERE copies.key = requests.key
        ORDER BY is_inherited, is_aside, parent IS NOT NULL, output_tokens DESC, at, started_at, files.key LIMIT 1
    )
    WHERE key = ?
"""


class _Pass(NamedTuple):
    """What one pass over a file found. `is_addition` says that the pass began where an earlier pass stopped."""

    about: Glance
    events: list[Request | Refusal]
    bookmark: Bookmark
    is_addition: bool


def update(
    connection: sqlite3.Connection,
    changed: dict[bytes, Found],
    deleted: list[bytes],
    progress: Callable[[int, int], None] | None,
) -> list[Failure]:
    """Store the requests of the `changed` files, and remove those of the `deleted` files.

    Each file is one transaction, so an interrupted update loses nothing. Returns the files that could not be read.
    """
    with connection:
        for key in deleted:
            removed = _remove_events(connection, key)
            connection.execute("DELETE FROM files WHERE key = ?", (key,))
            _count_once(connection, removed)

    price_list = PriceList(_stored_rates(connection))
    failures = []
    for done, (key, found) in enumerate(changed.items(), 1):
        bookmark = _stored_bookmark(connection, key)
        try:
            result = _read(found, bookmark)
        except Exception as error:  # one damaged file must not hide the others
            failures.append(Failure(found.ref.tool, found.ref.id, "unreadable", f"{found.ref.path}: {cause(error)}"))
        else:
            _save(connection, key, found, result, price_list)
        if progress:
            progress(done, len(changed))
    return failures


def _read(found: Found, bookmark: Bookmark) -> _Pass:
    """Read a file from `bookmark` on, or from its start if the file was rewritten."""
    meter = found.tool.meter
    is_addition = meter.can_resume(found.ref, bookmark)
    if not is_addition:
        bookmark = Bookmark()
    events = list(meter.read(found.ref, bookmark))
    try:
        about = found.tool.reader.glance(found.ref)
    except ValueError:  # the file has no whole record yet
        about = Glance()
    return _Pass(about, events, bookmark, is_addition)


def _save(connection: sqlite3.Connection, key: bytes, found: Found, result: _Pass, price_list: PriceList) -> None:
    """Store one pass over a file."""
    fallback_time = _seconds(result.about.updated_at) or found.ref.modified
    requests = []
    refusals = []
    for event in result.events:
        at = _seconds(event.at) or fallback_time
        if isinstance(event, Refusal):
            refusals.append((at, _seconds(event.resets_at)))
        elif _is_spending(event):
            requests.append(_request_row(found, event, at, price_list))

    with connection:
        removed = [] if result.is_addition else _remove_events(connection, key)
        file = connection.execute(SAVE_FILE, _file_row(key, found, result)).lastrowid
        connection.executemany(SAVE_REQUEST, [(file, *request) for request in requests])
        connection.executemany("INSERT OR IGNORE INTO refusals VALUES (?, ?, ?)", [(file, *row) for row in refusals])
        _count_once(connection, [*removed, *(request_key for request_key, *_ in requests)])
        connection.executemany("INSERT INTO rates VALUES (?)", [(json.dumps(rates),) for rates in price_list.learnt])
    price_list.learnt.clear()


def _is_spending(request: Request) -> bool:
    """Say whether a request used any tokens. The replies in Segue's own copies used none."""
    counts = (request.input_tokens, request.output_tokens, request.cache_read_tokens, request.cache_write_tokens)
    return min(counts) >= 0 and 0 < sum(counts) < MAX_TOKENS


def _request_row(found: Found, request: Request, at: float, price_list: PriceList) -> tuple[object, ...]:
    """Return a request's columns, from `key` to `is_aside`."""
    request_key = request.key or f"{found.ref.id} {at}"
    window = request.window or price_list.rates(request.model, request.speed, at).window
    return (
        f"{found.tool.base_name} {request_key}",
        at,
        request.model[:MAX_MODEL_LENGTH] or UNKNOWN_MODEL,
        request.input_tokens,
        request.output_tokens,
        request.cache_read_tokens,
        request.cache_write_tokens,
        price_list.cost(request, at),
        window if window and 0 < window < MAX_TOKENS else None,
        request.is_inherited,
        request.is_aside,
    )


def _file_row(key: bytes, found: Found, result: _Pass) -> dict[str, object]:
    about = result.about
    limit = about.ending if about.ending and about.ending.kind == "usage_limit" else None
    return {
        "key": key,
        "stamp": found.ref.stamp,
        "bookmark": json.dumps(asdict(result.bookmark)),
        "tool": found.ref.tool,
        "conversation": well_formed(found.ref.id),
        "parent": about.parent and well_formed(about.parent),
        "workspace": about.workspace and well_formed(about.workspace),
        "started_at": _seconds(about.started_at),
        "limit_at": _seconds(about.updated_at) if limit else None,
        "limit_resets_at": _seconds(limit.resets_at) if limit else None,
    }


def _remove_events(connection: sqlite3.Connection, key: bytes) -> list[str]:
    """Delete a file's requests and refusals, and return the requests' keys."""
    in_file = "WHERE file = (SELECT file FROM files WHERE key = ?)"
    removed = [request_key for (request_key,) in connection.execute(f"SELECT key FROM requests {in_file}", (key,))]
    connection.execute(f"DELETE FROM requests {in_file}", (key,))
    connection.execute(f"DELETE FROM refusals {in_file}", (key,))
    return removed


def _count_once(connection: sqlite3.Connection, request_keys: Iterable[object]) -> None:
    """Decide again in which file each of these requests is counted."""
    connection.executemany(COUNT_ONCE, [(request_key,) for request_key in set(request_keys)])


def _stored_bookmark(connection: sqlite3.Connection, key: bytes) -> Bookmark:
    row = connection.execute("SELECT bookmark FROM files WHERE key = ?", (key,)).fetchone()
    return Bookmark(**json.loads(row[0])) if row else Bookmark()


def _stored_rates(connection: sqlite3.Connection) -> list[Rates]:
    known = []
    for (text,) in connection.execute("SELECT rates FROM rates"):
        rates = Rates(*json.loads(text))
        known.append(rates._replace(tiers=[Tier(*tier) for tier in rates.tiers]))
    return known


def _seconds(time: datetime | None) -> float | None:
    return time.timestamp() if time else None
