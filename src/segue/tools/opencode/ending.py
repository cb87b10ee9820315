"""How a conversation stopped, from its last rows."""

import re
from collections.abc import Iterable
from datetime import datetime

from segue.conversation.overview import Ending
from segue.core.coerce import as_dict, as_int, as_text
from segue.core.jsonl import loads
from segue.core.times import parse_time
from segue.tools.opencode.session import Json, Row

LIMIT_TYPES = ("provider.quota", "provider.rate-limit")
LIMIT_WORDS = re.compile(r"quota|usage.?limit|rate.?limit", re.IGNORECASE)


def ending(newest_first: Iterable[Row]) -> Ending | None:
    otherwise = None
    for row in newest_first:
        times, retry = as_dict(row.data.get("time")), as_dict(row.data.get("retry"))
        if error := as_dict(row.data.get("error")):
            at = as_int(times.get("completed") or times.get("created"))
            return Ending("usage_limit", reset_time(error, at)) if _is_limit(error) else Ending("interrupted")
        if row.type == "assistant" and times.get("completed"):
            return Ending("interrupted" if row.data.get("finish") == "tool-calls" else "finished")
        if _is_limit(as_dict(retry.get("error"))):  # version 2 is waiting the limit out
            return Ending("usage_limit", reset_time(retry["error"], as_int(times.get("created"))))
        if row.type in ("user", "assistant") or row.data.get("outcome") in ("interrupted", "failed"):
            return Ending("interrupted")
        if row.type == "compaction" and row.data.get("finish"):  # version 1's, which answers a prompt of its own
            return Ending("finished")
        otherwise = Ending("finished") if row.type in ("compaction", "synthetic", "shell") else otherwise
    return otherwise


def _is_limit(error: Json) -> bool:
    details = as_dict(error.get("data")) or error  # version 1 nests them
    status = details.get("status") or details.get("statusCode")
    if status or error.get("type") in LIMIT_TYPES:
        return status == 429 or error.get("type") in LIMIT_TYPES
    return bool(LIMIT_WORDS.search(as_text(details.get("message"))))  # all that version 2 keeps of version 1's error


def reset_time(error: Json, at: int) -> datetime | None:
    """The time that the provider named, else the end of the wait that it asked for."""
    details = as_dict(error.get("data"))
    body = as_text(details.get("responseBody") or as_dict(error.get("response")).get("body"))
    if named := parse_time(as_dict(as_dict(loads(body)).get("error")).get("resets_at")):
        return named
    seconds = as_text(as_dict(details.get("responseHeaders")).get("retry-after"))
    wait = int(seconds[:12]) * 1000 if seconds.isdecimal() else as_int(error.get("retryAfterMs"))
    return parse_time(at + wait) if at and wait else None
