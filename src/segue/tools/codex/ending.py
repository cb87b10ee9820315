"""Tell how a Codex conversation ended, from the last records of its file.

A turn closes with a `task_complete`, `turn_aborted` or `error` event. A usage limit is an error code on that event,
and its reset time is in the `token_count` event before it.
"""

import re
from datetime import datetime
from typing import Any

from segue.conversation.model import Text
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text
from segue.core.times import parse_time
from segue.tools.codex.records import RECORDS, Payload, prompt_parts
from segue.tools.failures import LIMIT_WORDS, reset_time_in
from segue.tools.reader import Reading

MONEY_WORDS = re.compile(r"out of credits|spend cap")  # such a limit does not lift when a window resets
LIMIT_CODE = "usage_limit_exceeded"
CLOSING_EVENTS = ("task_complete", "turn_aborted", "error")


def read_ending(path: str, marks_turns: bool) -> Ending | None:
    """Say how the conversation ended, or return None if the file has no messages.

    `marks_turns` says that the file closes every turn with an event. Older files do not, and there a reply at the
    end counts as finished.
    """
    closed_as = None
    limit = None
    limit_message = ""
    for record in jsonl.tail(path, RECORDS):
        kind, payload = record.unwrapped()
        error_code = as_dict(payload.error).get("codex_error_info") or payload.codex_error_info
        error = as_text(as_dict(payload.error).get("message") or payload.message)
        is_closing = kind == "event_msg" and payload.type in CLOSING_EVENTS
        is_worded_limit = is_closing and not (closed_as or error_code) and LIMIT_WORDS.search(error)
        if not limit and (error_code == LIMIT_CODE or is_worded_limit):
            limit = Ending("usage_limit", resets_at=reset_time_in(error, parse_time(record.timestamp)))
            limit_message = error
        if limit and payload.rate_limits:
            return limit._replace(resets_at=_reset_time(as_dict(payload.rate_limits), limit_message, limit.resets_at))

        if is_closing:
            if payload.type != "task_complete" or payload.error:
                closed_as = Ending("interrupted")
            elif not closed_as:
                closed_as = Ending("finished")
        elif kind == "response_item" and not _is_injected(payload):
            if limit or closed_as:
                return limit or closed_as
            is_finished = payload.role == "assistant" and not marks_turns
            return Ending("finished" if is_finished else "interrupted")
    return None


def _is_injected(item: Payload) -> bool:
    """Say whether Codex itself added an item, which then says nothing about the ending."""
    if item.role == "user":
        return not any(isinstance(part, Text) for part in prompt_parts(item, Reading()))
    return bool(item.role == "developer")


def _reset_time(limits: dict[str, Any], message: str, worded_reset: datetime | None) -> datetime | None:
    """Return when a limit lifts: by the used-up windows, else by the message's words, else by the primary window."""
    resets_at = used_up_until(limits) or worded_reset
    if resets_at or MONEY_WORDS.search(message):
        return resets_at
    return parse_time(as_dict(limits.get("primary")).get("resets_at"))


def used_up_until(limits: dict[str, Any]) -> datetime | None:
    """Return when the last used-up window reopens, or None if no window is used up."""
    primary = as_dict(limits.get("primary"))
    secondary = as_dict(limits.get("secondary"))
    used_up = [window for window in (primary, secondary) if _is_used_up(window)]
    reset_times = [as_int(window.get("resets_at")) for window in used_up]
    return parse_time(max(reset_times, default=0))


def _is_used_up(window: dict[str, Any]) -> bool:
    percent = window.get("used_percent")
    return isinstance(percent, int | float) and percent >= 100
