"""Tell how an OpenCode conversation ended, from its last rows."""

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
TOO_MANY_REQUESTS = 429
MAX_WAIT_DIGITS = 12


def ending(newest_first: Iterable[Row]) -> Ending | None:
    """Say how the conversation ended, or return None if it has no messages."""
    fallback = None
    for row in newest_first:
        if decided := _ending_at(row):
            return decided
        if row.type in ("compaction", "synthetic", "shell"):  # content that asks for no reply
            fallback = Ending("finished")
    return fallback


def error_details(error: Json) -> Json:
    """Return the object that holds an error's status and message. Version 1 nests it under `data`."""
    return as_dict(error.get("data")) or error


def reset_time(error: Json, at: int) -> datetime | None:
    """Return when a limit resets: the time that the provider named, or else the end of the wait that it asked for.

    `at` is the time of the error, in milliseconds.
    """
    details = as_dict(error.get("data"))
    body_text = details.get("responseBody") or as_dict(error.get("response")).get("body")
    body = as_dict(loads(as_text(body_text)))
    if named := parse_time(as_dict(body.get("error")).get("resets_at")):
        return named

    retry_after = as_text(as_dict(details.get("responseHeaders")).get("retry-after"))
    wait = as_int(error.get("retryAfterMs"))
    if retry_after.isdecimal():
        wait = int(retry_after[:MAX_WAIT_DIGITS]) * 1000
    return parse_time(at + wait) if at and wait else None


def _ending_at(row: Row) -> Ending | None:
    """Say how the conversation ended if this is its last row. None means that an earlier row decides."""
    times = as_dict(row.data.get("time"))
    if error := as_dict(row.data.get("error")):
        if not _is_limit(error):
            return Ending("interrupted")
        failed_at = as_int(times.get("completed") or times.get("created"))
        return Ending("usage_limit", resets_at=reset_time(error, failed_at))
    if row.type == "assistant" and times.get("completed"):
        return Ending("interrupted" if row.data.get("finish") == "tool-calls" else "finished")
    retried_error = as_dict(as_dict(row.data.get("retry")).get("error"))
    if _is_limit(retried_error):  # version 2 is waiting for the limit to reset
        return Ending("usage_limit", resets_at=reset_time(retried_error, as_int(times.get("created"))))
    if row.type in ("user", "assistant") or row.data.get("outcome") in ("interrupted", "failed"):
        return Ending("interrupted")
    if row.type == "compaction" and row.data.get("finish"):  # in version 1, a summary answers a prompt of its own
        return Ending("finished")
    return None


def _is_limit(error: Json) -> bool:
    """Say whether an error is a usage limit."""
    if error.get("type") in LIMIT_TYPES:
        return True
    details = error_details(error)
    if status := details.get("status") or details.get("statusCode"):
        return bool(status == TOO_MANY_REQUESTS)
    # When version 2 takes over a conversation from version 1, it keeps only the error's message.
    return bool(LIMIT_WORDS.search(as_text(details.get("message"))))
