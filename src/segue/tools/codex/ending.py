"""Tell how a Codex conversation ended, from the last records of its file.

A turn closes with a `task_complete`, `turn_aborted` or `error` event. A usage limit is an error code on that event,
and its reset time is in the `token_count` event before it.
"""

from datetime import datetime
from typing import Any

from segue.conversation.model import Text
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int
from segue.core.times import parse_time
from segue.tools.codex.records import RECORDS, Payload, prompt_parts
from segue.tools.reader import Reading

CLOSING_EVENTS = ("task_complete", "turn_aborted", "error")


def read_ending(path: str, marks_turns: bool) -> Ending | None:
    """Say how the conversation ended, or return None if the file has no messages.

    `marks_turns` says that the file closes every turn with an event. Older files do not, and there a reply at the
    end counts as finished.
    """
    closed_as = None
    hit_limit = False
    for record in jsonl.tail(path, RECORDS):
        kind, payload = record.unwrapped()
        error_code = as_dict(payload.error).get("codex_error_info") or payload.codex_error_info
        if error_code == "usage_limit_exceeded":
            hit_limit = True
        if hit_limit and payload.rate_limits:
            return Ending("usage_limit", resets_at=_reset_time(payload))

        if kind == "event_msg" and payload.type in CLOSING_EVENTS:
            if payload.type != "task_complete" or payload.error:
                closed_as = Ending("interrupted")
            elif not closed_as:
                closed_as = Ending("finished")
        elif kind == "response_item" and not _is_injected(payload):
            if hit_limit:
                return Ending("usage_limit")
            if closed_as:
                return closed_as
            is_finished = payload.role == "assistant" and not marks_turns
            return Ending("finished" if is_finished else "interrupted")
    return None


def _is_injected(item: Payload) -> bool:
    """Say whether Codex itself added an item, which then says nothing about the ending."""
    if item.role == "user":
        return not any(isinstance(part, Text) for part in prompt_parts(item, Reading()))
    return bool(item.role == "developer")


def _reset_time(payload: Payload) -> datetime | None:
    """Return when the last used-up window reopens. If none is used up, use the primary window."""
    limits = as_dict(payload.rate_limits)
    primary = as_dict(limits.get("primary"))
    secondary = as_dict(limits.get("secondary"))
    used_up = [window for window in (primary, secondary) if _is_used_up(window)]
    reset_times = [as_int(window.get("resets_at")) for window in used_up or [primary]]
    return parse_time(max(reset_times))


def _is_used_up(window: dict[str, Any]) -> bool:
    percent = window.get("used_percent")
    return isinstance(percent, int | float) and percent >= 100
