"""Read Codex's requests and quota.

Newer versions write a `token_usage_record` for each request. All versions write a `token_count` event, which has the
last request's tokens, the thread's total, the context window and the quota.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from segue.core.coerce import as_dict, as_int, as_number, as_text
from segue.core.times import parse_time
from segue.tools.codex.ending import LIMIT_CODE, used_up_until
from segue.tools.meter import LogMeter, Refusal, Request, uncached
from segue.tools.quota import QuotaReading, window_name
from segue.tools.store import Ref

MAIN_LIMIT = "codex"  # some models have a limit of their own, under another id
REPLAY_SECONDS = 1  # an older fork writes its parent's records again, within this time of its own header
COUNTS = ("input_tokens", "cached_input_tokens", "output_tokens", "reasoning_output_tokens")


class _Payload(Struct, gc=False):
    type: Any = None
    id: Any = None
    forked_from_id: Any = None
    parent_thread_id: Any = None
    source: Any = None
    thread_id: Any = None
    response_id: Any = None
    model: Any = None
    model_context_window: Any = None
    usage: Any = None
    info: Any = None
    rate_limits: Any = None
    error: Any = None
    codex_error_info: Any = None


class _Record(Struct, gc=False):
    type: Any = None
    timestamp: Any = None
    payload: _Payload | None = None


class CodexMeter(LogMeter):
    """Reads Codex's requests, limits and quota."""

    decoder = Decoder(_Record)

    def events_in(self, record: _Record, ref: Ref, notes: dict[str, Any]) -> Iterator[Request | Refusal]:
        """Yield the request or the refusal in a record, and note what later records leave out."""
        payload = record.payload
        if payload is None or record.type == "response_item":
            return
        at = parse_time(record.timestamp)
        if window := as_int(payload.model_context_window or as_dict(payload.info).get("model_context_window")):
            notes["window"] = window

        if record.type == "session_meta":
            _note_header(payload, at, notes)
        elif record.type == "turn_context":
            notes["model"] = as_text(payload.model)
        elif record.type == "token_usage_record":
            notes["has_usage_records"] = True
            key = as_text(payload.response_id) or f"{payload.thread_id} {record.timestamp}"
            request = _request(key, at, as_dict(payload.usage), payload, notes)
            yield request._replace(is_inherited=payload.thread_id not in (None, ref.id))
        elif payload.type == "token_count":
            yield from _requests_in_count(payload, at, notes)
        elif LIMIT_CODE in (payload.codex_error_info, as_dict(payload.error).get("codex_error_info")):
            yield Refusal(at, parse_time(notes.get("used_up_until")))

    def quota(self) -> list[QuotaReading]:
        """Return the readings of recent requests."""
        readings: list[QuotaReading] = []
        for record in self.recent_records(b'"rate_limits"'):
            read_at = parse_time(record.timestamp)
            if read_at and record.payload:
                readings += _readings(as_dict(record.payload.rate_limits), read_at)
        return readings


def _note_header(header: _Payload, at: datetime | None, notes: dict[str, Any]) -> None:
    """Note the thread that this thread descends from. A replay repeats its parent's header, which then decides."""
    spawn = as_dict(as_dict(as_dict(header.source).get("subagent")).get("thread_spawn"))
    parent = as_text(header.forked_from_id or header.parent_thread_id or spawn.get("parent_thread_id"))
    is_first_header = "family" not in notes
    if is_first_header and parent and at:
        notes["replay_until"] = at.timestamp() + REPLAY_SECONDS
    notes["family"] = parent or as_text(header.id)


def _requests_in_count(event: _Payload, at: datetime | None, notes: dict[str, Any]) -> Iterator[Request]:
    """Yield the request that a `token_count` reports, unless the file has a usage record for each request."""
    if event.rate_limits:
        reset = used_up_until(as_dict(event.rate_limits))
        notes["used_up_until"] = reset.timestamp() if reset else None

    info = as_dict(event.info)
    if not info or notes.get("has_usage_records"):
        return
    last = as_dict(info.get("last_token_usage"))
    total = as_dict(info.get("total_token_usage"))
    totals = [as_int(total.get(name)) for name in COUNTS]
    is_repeat = bool(total) and totals == notes.get("totals")  # as after a limit
    notes["totals"] = totals
    is_replayed = at is not None and at.timestamp() < notes.get("replay_until", 0)
    if is_repeat or is_replayed:
        return

    # These events have no id, and a replay may change their times. The running total names a request in its family.
    key = f"{notes.get('family')} {totals if total else at}"
    yield _request(key, at, last, event, notes)


def _request(key: str, at: datetime | None, usage: dict[str, Any], payload: _Payload, notes: dict[str, Any]) -> Request:
    cache_reads = as_int(usage.get("cached_input_tokens"))
    cache_writes = as_int(usage.get("cache_write_input_tokens"))
    return Request(
        key=key,
        at=at,
        model=as_text(payload.model) or notes.get("model", ""),
        input_tokens=uncached(as_int(usage.get("input_tokens")), cache_reads, cache_writes),
        output_tokens=as_int(usage.get("output_tokens")),
        cache_read_tokens=cache_reads,
        cache_write_tokens=cache_writes,
        window=notes.get("window"),
    )


def _readings(limits: dict[str, Any], read_at: datetime) -> Iterator[QuotaReading]:
    """Yield a reading for each window. A window is named by its length, because `primary` may be the week."""
    limit_id = as_text(limits.get("limit_id")) or MAIN_LIMIT
    for slot in ("primary", "secondary"):
        window = as_dict(limits.get(slot))
        percent = as_number(window.get("used_percent"))
        if percent is None:
            continue
        minutes = as_int(window.get("window_minutes"))
        name = window_name(minutes) if minutes else slot
        if limit_id != MAIN_LIMIT:
            name += f" {limit_id}"
        yield QuotaReading(name, percent, _reset_time(window, read_at), read_at)


def _reset_time(window: dict[str, Any], read_at: datetime) -> datetime | None:
    """Return when a window resets. Early versions give the seconds that are left instead of a time."""
    seconds_left = as_int(window.get("resets_in_seconds"))
    if seconds_left:
        return parse_time(read_at.timestamp() + seconds_left)
    return parse_time(window.get("resets_at"))


METER = CodexMeter
